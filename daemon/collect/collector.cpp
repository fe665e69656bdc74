#include "daemon/collect/collector.h"

#include <algorithm>

#include "daemon/collect/stack_tracer.h"
#include "daemon/collect/tally.h"
#include "libop/base/text.h"

namespace op {

class Collector::State {
 public:
  State(CollectorSettings settings, SystemProvider& provider, ProcessHooks hooks)
      : settings_(std::move(settings)),
        hooks_(std::move(hooks)),
        processes_(provider),
        tracer_(settings_, provider, frames_) {}

  void add(const Record& record, MetricId event) {
    processes_.advance(record.time_ns);
    if (const auto* sample = std::get_if<SampleRecord>(&record.body)) {
      count(*sample, record.time_ns, event);
    } else {
      std::visit([this](const auto& body) { follow(body); }, record.body);
    }
  }

  Batch take_batch();

 private:
  friend class Collector;

  void follow(const MappingRecord& mapping) {
    if (hooks_.on_jit_dump && is_jit_dump(mapping.path)) hooks_.on_jit_dump(mapping);
    processes_.apply(mapping);
  }
  void follow(const NameRecord& name) { processes_.apply(name); }
  void follow(const ForkRecord& fork) { processes_.apply(fork); }
  void follow(const ExitRecord& exit) {
    if (processes_.apply(exit) && hooks_.on_exit) hooks_.on_exit(exit.pid);
  }
  void follow(const LostRecord& lost) { lose(loss::kRingOverflow, lost.count); }
  void follow(const ThrottleRecord&) { ++ledger_.incidents[incident::kThrottled]; }
  void follow(const MalformedRecord&) { lose(loss::kMalformed, 1); }
  void follow(const OtherRecord&) {}
  void follow(const SampleRecord&) {}

  void lose(std::string_view cause, uint64_t samples) {
    ledger_.received += samples;
    auto found = ledger_.lost.find(cause);
    if (found == ledger_.lost.end()) found = ledger_.lost.emplace(cause, 0).first;
    found->second += samples;
  }

  void count(const SampleRecord& sample, uint64_t time_ns, MetricId event);
  bool passes_filter(const TrackedProcess& process, const Mapping* leaf) const;
  ContextId context_of(const ProcessTable::Task& task, const SampleRecord& sample);

  const CollectorSettings settings_;
  const ProcessHooks hooks_;
  ProcessTable processes_;
  FrameTable frames_;
  StackTracer tracer_;
  Tally tally_;
  Ledger ledger_;
  int64_t clock_offset_ns_ = 0;

  absl::flat_hash_map<std::pair<uint64_t, int32_t>, ContextId> context_ids_;  // by stamp and CPU
  std::vector<Context> contexts_;
  std::vector<std::shared_ptr<Application>> applications_;  // by ContextId
};

void Collector::State::count(const SampleRecord& sample, uint64_t time_ns, MetricId event) {
  // Tasks outside our PID namespace are reported as 0, like the idle task.
  const bool is_outsider = sample.pid == 0 && sample.mode == CpuMode::user;
  const ProcessTable::Task task = processes_.find(is_outsider ? -1 : sample.pid, sample.tid);
  if (sample.mode == CpuMode::user) task.process.in_exec = false;
  const Mapping* leaf = tracer_.locate(sample, task.process, time_ns);
  if (!passes_filter(task.process, leaf)) return lose(loss::kFiltered, 1);

  const Trace& trace = tracer_.trace(sample, leaf, task.process, time_ns);
  if (trace.is_mapped) {
    ++ledger_.received;
    ++ledger_.attributed;
    if (trace.cut != nullptr) ++ledger_.cut_stacks[trace.cut];
  } else {
    lose(loss::kNoMapping, 1);
  }

  const uint64_t span_ns = trace.touches_anonymous
                               ? std::min(kAnonymousBucketNs, settings_.bucket_ns)
                               : settings_.bucket_ns;
  const uint64_t wall_ns = time_ns + static_cast<uint64_t>(clock_offset_ns_);
  const StackId root = trace.cut != nullptr ? kTruncatedRoot : kStackRoot;
  tally_.add({.metric = event,
              .stack = tally_.stack(trace.frames, root, sample.cpu),
              .context = context_of(task, sample),
              .begin_ns = wall_ns - wall_ns % span_ns,
              .span_ns = span_ns,
              .samples = 1,
              .weight = sample.period},
             settings_.bucket_ns);

  if (trace.touches_anonymous && !std::exchange(task.process.ran_anonymous_code, true) &&
      hooks_.on_anonymous_code) {
    hooks_.on_anonymous_code(sample.pid);
  }
}

bool Collector::State::passes_filter(const TrackedProcess& process, const Mapping* leaf) const {
  const std::vector<std::string>& filter = settings_.image_filter;
  const auto listed = [&](const std::shared_ptr<Binary>& binary) {
    return binary && std::find(filter.begin(), filter.end(), binary->path()) != filter.end();
  };
  return filter.empty() || listed(process.application->binary) || (leaf && listed(leaf->binary));
}

ContextId Collector::State::context_of(const ProcessTable::Task& task, const SampleRecord& sample) {
  const auto [found, is_new] =
      context_ids_.try_emplace(std::pair(task.thread.stamp, sample.cpu), contexts_.size());
  if (is_new) {
    contexts_.push_back({0, sample.pid, sample.tid, sample.cpu, task.thread.name});
    applications_.push_back(task.process.application);
  }
  return found->second;
}

Batch Collector::State::take_batch() {
  absl::flat_hash_map<std::string, std::shared_ptr<Binary>> tasks;
  const auto task_named = [&](const std::string& name) {
    if (name.empty()) return tracer_.unknown();
    auto& task = tasks[name];
    if (!task) task = std::make_shared<Binary>(Image{.kind = ImageKind::task, .path = name});
    return task;
  };
  for (size_t id = 0; id < contexts_.size(); ++id) {
    const std::shared_ptr<Binary>& program = applications_[id]->binary;
    contexts_[id].application =
        frames_.image(program ? program : task_named(contexts_[id].thread_name));
  }
  context_ids_.clear();
  applications_.clear();

  Batch batch;
  batch.profile.contexts = std::exchange(contexts_, {});
  frames_.finish_batch(batch);
  tally_.finish_batch(batch.profile);
  batch.ledger = std::exchange(ledger_, {});
  batch.clock_offset_ns = clock_offset_ns_;
  return batch;
}

Collector::Collector(CollectorSettings settings, SystemProvider& provider, ProcessHooks hooks)
    : state_(std::make_unique<State>(std::move(settings), provider, std::move(hooks))) {}

Collector::~Collector() = default;

void Collector::add(const Record& record, MetricId event) {
  state_->add(record, event);
}

void Collector::adopt_process(int32_t pid, uint64_t time_ns) {
  state_->processes_.advance(time_ns);
  state_->processes_.adopt(pid);
}

void Collector::forget_processes() {
  state_->processes_.clear();
}

void Collector::set_clock_offset(int64_t offset_ns) {
  state_->clock_offset_ns_ = offset_ns;
}

void Collector::shed_stacks(bool shed) {
  state_->tracer_.shed_stacks(shed);
}

Ledger& Collector::ledger() {
  return state_->ledger_;
}

size_t Collector::pending_rows() const {
  return state_->tally_.rows();
}

size_t Collector::process_count() const {
  return state_->processes_.size();
}

Batch Collector::take_batch() {
  return state_->take_batch();
}

}  // namespace op
