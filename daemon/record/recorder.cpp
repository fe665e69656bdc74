#include "daemon/record/recorder.h"

#include <sys/utsname.h>

#include <algorithm>
#include <cstring>

#include "daemon/record/flusher.h"
#include "daemon/record/ring_guard.h"
#include "daemon/record/source_set.h"
#include "daemon/record/system/live_system.h"
#include "daemon/runtimes/python/python_runtime.h"
#include "libop/base/program/process_limits.h"
#include "libop/base/program/version.h"
#include "libop/events/cpu/cpu_info.h"
#include "libop/perf/tasks.h"
#include "libop/session/metrics/coverage.h"

namespace op {
namespace {

// A file is best opened while its process lives, so passes come quickly while new ones appear.
constexpr uint64_t kBriskTickNs = 10 * kMillisecondNs;
constexpr uint64_t kCalmTickNs = 50 * kMillisecondNs;
constexpr uint64_t kPausedTickNs = 500 * kMillisecondNs;
constexpr uint64_t kMaintenanceNs = 250 * kMillisecondNs;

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

bool samples_kernel(const SourceSet& sources) {
  return std::ranges::any_of(sources.declared().metrics, &Metric::kernel);
}

KernelImages::Settings kernel_settings(const RecorderSettings& settings, const SourceSet& sources) {
  // A hardware sample can skid into the kernel even where that was not asked for.
  return {settings.no_vmlinux || (!samples_kernel(sources) && settings.vmlinux.empty()),
          settings.vmlinux};
}

CollectorSettings collector_settings(const RecorderSettings& settings, const SourceSet& sources,
                                     Interpreters* interpreters) {
  CollectorSettings collector{.unwind = settings.unwind,
                              .max_depth = std::clamp(settings.max_depth, 1U, kMaxStackDepth),
                              .bucket_ns = settings.bucket_ns,
                              .image_filter = settings.image_filter,
                              .interpreters = interpreters};
  for (const auto& source : sources) source->configure(collector);
  return collector;
}

// The rate of process records cannot be foreseen, so the guard never waits long.
uint64_t guard_interval_ns(const SourceSet& sources) {
  return std::clamp(sources.time_to_fill_ns() / 4, kMillisecondNs, 10 * kMillisecondNs);
}

}  // namespace

class Recorder::State {
 public:
  State(RecorderSettings settings, Notify notify, RecorderHooks hooks,
        std::span<const SourceMaker> sources);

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
  void maintain_sources();
  void settle_sources();
  void set_sampling(bool on);
  void note_pause();
  void start_flush(bool even_if_empty);
  void finish_flush();
  void report_write_error();

  const RecorderSettings settings_;
  const Notify notify_;
  const RecordClock clock_;
  const std::unique_ptr<Interpreters> interpreters_ = make_python_runtime(settings_, notify_);
  SourceSet sources_;
  RingGuard guard_;
  LiveSystem system_;
  Collector collector_;
  Flusher flusher_;

  bool sampling_ = settings_.starts_sampling();
  uint64_t pause_noted_ns_ = 0;  // up to when a pause is in the ledger, or before the run
  ProfileSink* sink_ = nullptr;
  uint64_t sink_number_ = 0;
  std::string write_error_;
  std::vector<EventTotal> totals_;  // by MetricId
  std::vector<pollfd> descriptors_;
  uint64_t tick_ns_ = kBriskTickNs;
  uint64_t next_flush_ns_;
  uint64_t next_maintenance_ns_ = 0;
  size_t full_rows_ = kFlushRows;
  int passes_behind_ = 0;
};

Recorder::State::State(RecorderSettings settings, Notify notify, RecorderHooks hooks,
                       std::span<const SourceMaker> sources)
    : settings_(std::move(settings)),
      notify_(notify ? std::move(notify) : [](std::string_view) {}),
      sources_(sources, {settings_, notify_, clock_, 0, interpreters_.get()}),
      guard_([this] { std::ranges::for_each(sources_, &Source::rescue); },
             guard_interval_ns(sources_)),
      system_(clock_, kernel_settings(settings_, sources_)),
      collector_(collector_settings(settings_, sources_, interpreters_.get()), system_,
                 std::move(hooks.processes)),
      flusher_(std::move(hooks.edit_batch)),
      totals_(sources_.declared().metrics.size()),
      next_flush_ns_(monotonic_ns() + (settings_.first_flush_ns != 0
                                           ? settings_.first_flush_ns
                                           : settings_.flush_interval_ns)) {
  raise_thread_priority();
  if (samples_kernel(sources_) && system_.kernel().is_hidden()) {
    notify_("Kernel functions will have no names: kernel.kptr_restrict hides their addresses");
  }
  collector_.set_clock_offset(clock_.epoch_offset_ns());
  for (const auto& source : sources_) source->meet(collector_);
  // Tracking is on and sampling is not: what changes while /proc is read is replayed over it.
  if (settings_.scope == Scope::command) return;
  for (const pid_t pid : settings_.scope == Scope::system ? list_processes() : settings_.pids) {
    collector_.adopt_process(pid, clock_.now_ns());
  }
}

RecordingInfo Recorder::State::describe() const {
  RecordingInfo info = sources_.declared();
  info.machine = describe_machine();
  for (MetricId id = 0; id < totals_.size(); ++id) {
    if (info.metrics[id].frequency_hz == 0 || totals_[id].samples == 0) continue;
    info.metrics[id].count = totals_[id].weight / totals_[id].samples;
  }
  info.run.recorder_version = version();
  info.run.start_ns = wall_clock_ns();
  info.run.unwind = settings_.unwind;
  return info;
}

bool Recorder::State::poll(std::span<pollfd> descriptors, uint64_t deadline_ns) {
  while (true) {
    descriptors_.assign(descriptors.begin(), descriptors.end());
    for (const auto& source : sources_) source->add_descriptors(descriptors_);
    const uint64_t left_ns = deadline_ns - std::min(deadline_ns, monotonic_ns());
    const timespec timeout{0, static_cast<long>(std::min(left_ns, tick_ns_))};
    guard_.rest();
    const int error =
        ppoll(descriptors_.data(), descriptors_.size(), &timeout, nullptr) < 0 ? errno : 0;
    guard_.watch();
    if (error == EINTR) continue;
    if (error != 0) fail("cannot wait for samples: {}", std::strerror(error));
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
  collector_.shed_samples(collector_.pending_rows() > kMaxRows);
  sources_.drain(collector_);
  const bool is_behind = std::ranges::any_of(sources_, &Source::is_behind);
  passes_behind_ = is_behind ? std::min(passes_behind_ + 1, 3) : 0;
  const uint64_t longest_ns = sampling_ ? kCalmTickNs : kPausedTickNs;
  tick_ns_ = system_.binaries().take_new_file() ? kBriskTickNs : std::min(2 * tick_ns_, longest_ns);
}

void Recorder::State::do_chores() {
  const uint64_t now_ns = monotonic_ns();
  if (now_ns >= next_maintenance_ns_) maintain_sources();
  if (!flusher_.wait(0)) return;
  const bool is_full = sink_ != nullptr && collector_.pending_rows() > full_rows_;
  if (now_ns >= next_flush_ns_ || is_full || system_.kernel().take_new_module()) {
    report_write_error();
    start_flush(false);
  }
}

void Recorder::State::maintain_sources() {
  next_maintenance_ns_ = monotonic_ns() + kMaintenanceNs;
  for (const auto& source : sources_) source->maintain(collector_);
}

void Recorder::State::settle_sources() {
  for (const auto& source : sources_) source->settle(collector_);
}

void Recorder::State::set_sampling(bool on) {
  if (on == sampling_) return;
  note_pause();
  for (const auto& source : sources_) source->set_sampling(on);
  sampling_ = on;
}

// Costs per second must leave pauses out. The moments in which a run starts and ends are none.
void Recorder::State::note_pause() {
  constexpr uint64_t kShortestPauseMs = 100;
  const uint64_t now_ns = monotonic_ns();
  const uint64_t paused_ms = (now_ns - std::exchange(pause_noted_ns_, now_ns)) / kMillisecondNs;
  if (!sampling_ && sink_ != nullptr && paused_ms >= kShortestPauseMs) {
    collector_.ledger().incidents[kPausedMs] += paused_ms;
  }
}

void Recorder::State::start_flush(bool even_if_empty) {
  next_flush_ns_ = monotonic_ns() + settings_.flush_interval_ns;
  settle_sources();
  const bool has_news = collector_.ledger() != Ledger() || !write_error_.empty();
  if (sink_ == nullptr || !(has_news || even_if_empty)) {
    system_.binaries().sweep();
    return;
  }
  note_pause();
  const size_t new_rows = collector_.pending_rows();
  for (const auto& source : sources_) source->restate(collector_);
  // Or restating a large heap would take most of the time.
  full_rows_ = std::clamp(collector_.pending_rows() - new_rows, kFlushRows, kMaxRows / 2);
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
  start_flush(true);
  finish_flush();
  report_write_error();
  return write_error_.empty();
}

void Recorder::Connection::Disconnect::operator()(Recorder* recorder) const {
  recorder->state_->finish_flush();
  recorder->state_->sink_ = nullptr;
}

Recorder::Recorder(RecorderSettings settings, Notify notify, RecorderHooks hooks,
                   std::span<const SourceMaker> sources)
    : state_(std::make_unique<State>(std::move(settings), std::move(notify), std::move(hooks),
                                     sources)) {}

Recorder::~Recorder() = default;

RecordingInfo Recorder::describe() const {
  return state_->describe();
}

void Recorder::edit_environment(Environment& environment) const {
  for (const auto& source : state_->sources_) source->edit_environment(environment);
}

Recorder::Connection Recorder::connect(ProfileSink& sink) {
  state_->sink_ = &sink;
  state_->pause_noted_ns_ = monotonic_ns();
  ++state_->sink_number_;
  return Connection(this);
}

void Recorder::resume() {
  state_->maintain_sources();
  state_->set_sampling(true);
  state_->tick_ns_ = kBriskTickNs;
}

void Recorder::pause() {
  state_->set_sampling(false);
}

bool Recorder::is_sampling() const {
  return state_->sampling_;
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
  state_->settle_sources();
  state_->collector_.take_batch();
  state_->flusher_.forget_unwritten();
}

RecorderStatus Recorder::status() const {
  Flusher::Outcome outcome = state_->flusher_.outcome();
  return {std::move(outcome.ledger), std::move(outcome.error)};
}

std::vector<pid_t> Recorder::running_processes() const {
  return state_->collector_.running_processes();
}

}  // namespace op
