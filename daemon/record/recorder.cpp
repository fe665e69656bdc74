#include "daemon/record/recorder.h"

#include <sys/utsname.h>

#include <algorithm>

#include "daemon/record/flusher.h"
#include "daemon/record/sampler.h"
#include "daemon/record/system/live_system.h"
#include "libop/base/process_limits.h"
#include "libop/base/version.h"
#include "libop/events/cpu_info.h"
#include "libop/perf/tasks.h"

namespace op {
namespace {

// A file is best opened while its process lives, so passes come quickly while new ones appear.
constexpr uint64_t kBriskTickNs = 10 * kMillisecondNs;
constexpr uint64_t kCalmTickNs = 50 * kMillisecondNs;
constexpr uint64_t kPausedTickNs = 500 * kMillisecondNs;
constexpr uint64_t kCpuCheckNs = 250 * kMillisecondNs;

MachineInfo describe_machine() {
  utsname names{};
  uname(&names);
  const CpuInfo cpu = this_cpu();
  return {.cpu_type = cpu.type,
          .cpu_name = cpu.name,
          .cpu_model = cpu.model,
          .cpu_mhz = cpu.mhz,
          .cpu_count = static_cast<uint32_t>(online_cpus().size()),
          .architecture = names.machine,
          .kernel_release = names.release,
          .host_name = names.nodename};
}

KernelImages::Settings kernel_settings(const RecorderSettings& settings, const SamplingPlan& plan) {
  // A hardware sample can skid into the kernel even where that was not asked for.
  return {settings.no_vmlinux || (!plan.samples_kernel() && settings.vmlinux.empty()),
          settings.vmlinux};
}

CollectorSettings collector_settings(const RecorderSettings& settings, const SamplingPlan& plan) {
  return {.unwind = settings.unwind,
          .machine = plan.machine(),
          .max_depth = std::clamp(settings.max_depth, 1U, kMaxStackDepth),
          .call_chain_limit = plan.call_chain_limit(),
          .bucket_ns = settings.bucket_ns,
          .image_filter = settings.image_filter};
}

}  // namespace

class Recorder::State {
 public:
  State(RecorderSettings settings, Notify notify, RecorderHooks hooks);

  RecordingInfo describe() const;
  bool poll(std::span<pollfd> descriptors, uint64_t deadline_ns);
  bool dump();

 private:
  friend class Recorder;
  struct EventTotal {
    uint64_t samples = 0;
    uint64_t weight = 0;
  };

  void collect();
  void do_chores();
  void follow_cpus();
  void start_flush(bool even_if_empty);
  void finish_flush();
  void report_write_error();

  const RecorderSettings settings_;
  const Notify notify_;
  const PerfPolicy policy_ = PerfPolicy::current();
  const RecordClock clock_;
  SamplingPlan plan_;
  LiveSystem system_;
  Sampler sampler_;
  Collector collector_;
  Flusher flusher_;

  ProfileSink* sink_ = nullptr;
  uint64_t sink_number_ = 0;
  std::string write_error_;
  std::vector<EventTotal> totals_;  // by MetricId
  std::vector<pollfd> descriptors_;
  uint64_t tick_ns_ = kBriskTickNs;
  uint64_t next_flush_ns_;
  uint64_t next_cpu_check_ns_ = 0;
  int passes_behind_ = 0;
};

Recorder::State::State(RecorderSettings settings, Notify notify, RecorderHooks hooks)
    : settings_(std::move(settings)),
      notify_(notify ? std::move(notify) : [](std::string_view) {}),
      plan_(settings_, policy_, notify_),
      system_(clock_, kernel_settings(settings_, plan_)),
      sampler_(settings_, policy_, plan_, notify_),
      collector_(collector_settings(settings_, plan_), system_, std::move(hooks.processes)),
      flusher_(std::move(hooks.edit_batch)),
      totals_(plan_.events().size()),
      next_flush_ns_(monotonic_ns() + settings_.flush_interval_ns) {
  raise_thread_priority();
  if (plan_.samples_kernel() && system_.kernel().is_hidden()) {
    notify_("Kernel functions will have no names: kernel.kptr_restrict hides their addresses");
  }
  collector_.set_clock_offset(clock_.epoch_offset_ns());
  // Tracking is on and sampling is not: what changes while /proc is read is replayed over it.
  if (settings_.scope == Scope::process) collector_.adopt_process(settings_.pid, clock_.now_ns());
  if (settings_.scope == Scope::system) {
    for (const pid_t pid : list_processes()) collector_.adopt_process(pid, clock_.now_ns());
  }
}

RecordingInfo Recorder::State::describe() const {
  RecordingInfo info{.machine = describe_machine()};
  for (size_t index = 0; index < totals_.size(); ++index) {
    const PlannedEvent& planned = plan_.events()[index];
    const Event& event = planned.event;
    const EventTotal& total = totals_[index];
    const bool has_mean = planned.varies_period() && total.samples != 0;
    info.metrics.push_back(
        {.name = event.name,
         .description = event.description,
         .count = has_mean ? total.weight / total.samples : planned.period(),
         .frequency_hz = planned.varies_period() ? planned.rate_hz : 0,
         .unit_mask = event.unit_mask,
         .unit_mask_description = event.unit_mask_description,
         .kernel = event.kernel,
         .user = event.user,
         .unit = unit_named(event.unit),
         .quantity = unit_named(event.unit) == Unit::nanoseconds ? kCpuTime : ""});
  }
  info.run.recorder_version = version();
  info.run.start_ns = wall_clock_ns();
  info.run.unwind = settings_.unwind;
  info.run.stack_copy_bytes = plan_.stack_copy_bytes();
  return info;
}

bool Recorder::State::poll(std::span<pollfd> descriptors, uint64_t deadline_ns) {
  while (true) {
    descriptors_.assign(descriptors.begin(), descriptors.end());
    sampler_.add_descriptors(descriptors_);
    const uint64_t left_ns = deadline_ns - std::min(deadline_ns, monotonic_ns());
    const timespec timeout{0, static_cast<long>(std::min(left_ns, tick_ns_))};
    if (ppoll(descriptors_.data(), descriptors_.size(), &timeout, nullptr) < 0) {
      if (errno != EINTR) fail_errno("wait for samples");
      continue;
    }
    collect();
    do_chores();
    std::copy_n(descriptors_.begin(), descriptors.size(), descriptors.begin());
    const auto is_ready = [](const pollfd& descriptor) { return descriptor.revents != 0; };
    if (std::any_of(descriptors.begin(), descriptors.end(), is_ready)) return true;
    if (monotonic_ns() >= deadline_ns) return false;
  }
}

// Overload costs stack depth first, and then samples. Process records are always read.
void Recorder::State::collect() {
  collector_.shed_stacks(passes_behind_ >= 3);
  sampler_.drain(collector_, clock_, collector_.pending_rows() > kMaxRows);
  passes_behind_ = sampler_.is_behind() ? std::min(passes_behind_ + 1, 3) : 0;
  const uint64_t longest_ns = sampler_.is_sampling() ? kCalmTickNs : kPausedTickNs;
  tick_ns_ = system_.binaries().take_new_file() ? kBriskTickNs : std::min(2 * tick_ns_, longest_ns);
}

void Recorder::State::do_chores() {
  const uint64_t now_ns = monotonic_ns();
  if (now_ns >= next_cpu_check_ns_) follow_cpus();
  if (!flusher_.wait(0)) return;
  const bool is_full = sink_ != nullptr && collector_.pending_rows() > kFlushRows;
  if (now_ns >= next_flush_ns_ || is_full || system_.kernel().take_new_module()) {
    report_write_error();
    start_flush(false);
  }
}

void Recorder::State::follow_cpus() {
  next_cpu_check_ns_ = monotonic_ns() + kCpuCheckNs;
  if (settings_.scope == Scope::system) {
    sampler_.follow_cpus(collector_);
  } else {
    sampler_.report_new_cpus(collector_, notify_);
  }
}

void Recorder::State::start_flush(bool even_if_empty) {
  next_flush_ns_ = monotonic_ns() + settings_.flush_interval_ns;
  const bool has_news = collector_.ledger() != Ledger() || !write_error_.empty();
  if (sink_ == nullptr || !(has_news || even_if_empty)) {
    system_.binaries().sweep();
    return;
  }
  Batch batch = collector_.take_batch();
  collector_.set_clock_offset(clock_.epoch_offset_ns());
  for (const Count& count : batch.profile.counts) {
    totals_[count.metric].samples += count.samples;
    totals_[count.metric].weight += count.weight;
  }
  flusher_.start({std::move(batch), system_.binaries().sweep(), sink_, sink_number_});
}

void Recorder::State::finish_flush() {
  while (!flusher_.wait(5 * kMillisecondNs)) collect();
}

void Recorder::State::report_write_error() {
  std::string error = flusher_.outcome().error;
  if (error == write_error_) return;
  notify_(error.empty() ? "Samples are being saved again" : "Samples are being lost: " + error);
  write_error_ = std::move(error);
}

bool Recorder::State::dump() {
  finish_flush();
  collect();
  sampler_.settle_losses(collector_);
  start_flush(true);
  finish_flush();
  report_write_error();
  return write_error_.empty();
}

void Recorder::Connection::Disconnect::operator()(Recorder* recorder) const {
  recorder->state_->finish_flush();
  recorder->state_->sink_ = nullptr;
}

Recorder::Recorder(RecorderSettings settings, Notify notify, RecorderHooks hooks)
    : state_(std::make_unique<State>(std::move(settings), std::move(notify), std::move(hooks))) {}

Recorder::~Recorder() = default;

RecordingInfo Recorder::describe() const {
  return state_->describe();
}

Recorder::Connection Recorder::connect(ProfileSink& sink) {
  state_->sink_ = &sink;
  ++state_->sink_number_;
  return Connection(this);
}

void Recorder::resume() {
  state_->follow_cpus();
  state_->sampler_.set_sampling(true);
  state_->tick_ns_ = kBriskTickNs;
}

void Recorder::pause() {
  state_->sampler_.set_sampling(false);
}

bool Recorder::is_sampling() const {
  return state_->sampler_.is_sampling();
}

bool Recorder::poll(std::span<pollfd> descriptors, uint64_t deadline_ns) {
  return state_->poll(descriptors, deadline_ns);
}

bool Recorder::dump() {
  return state_->dump();
}

void Recorder::discard() {
  state_->finish_flush();
  state_->collect();
  state_->sampler_.settle_losses(state_->collector_);
  state_->collector_.take_batch();
  state_->flusher_.forget_unwritten();
}

RecorderStatus Recorder::status() const {
  Flusher::Outcome outcome = state_->flusher_.outcome();
  return {std::move(outcome.ledger), std::move(outcome.error), state_->sampler_.cpu_count(),
          state_->collector_.process_count()};
}

}  // namespace op
