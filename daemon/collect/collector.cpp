#include "daemon/collect/collector.h"

#include <algorithm>

#include "daemon/collect/stacks/known_stacks.h"
#include "daemon/collect/stacks/lasting_stacks.h"
#include "daemon/collect/stacks/ready_frames.h"
#include "daemon/collect/stacks/stack_tracer.h"
#include "daemon/collect/stacks/weaver.h"
#include "daemon/collect/tally.h"
#include "libop/session/metrics/exact_counts.h"

namespace op {

class Collector::State {
 public:
  State(CollectorSettings settings, SystemProvider& provider, ProcessHooks hooks)
      : settings_(std::move(settings)),
        hooks_(std::move(hooks)),
        provider_(provider),
        processes_(provider, settings_.interpreters),
        tracer_(settings_, provider, frames_),
        ready_tracer_(settings_, frames_, tracer_.unknown()) {}

  bool count(const Sample& sample);
  std::optional<KeptStack> keep_stack(const Sample& sample);
  void count_late(const Sample& sample, const KeptTask& task, const KeptStack* stack);
  std::optional<LastingStack> remember(const Sample& sample, const FrameTest& is_plumbing);
  void count_subtotal(const Subtotal& subtotal, const KeptTask& task);
  Batch take_batch();

 private:
  friend class Collector;

  void follow(const MappingRecord& mapping) {
    if (hooks_.on_jit_dump && is_jit_dump(mapping.path)) hooks_.on_jit_dump(mapping);
    processes_.apply(mapping);
    known_.clear();
  }
  void follow(const NameRecord& name) {
    if (name.is_exec) end_program(name.pid, name.tid);
    processes_.apply(name);
  }
  void follow(const ForkRecord& fork) { processes_.apply(fork); }
  void follow(const ExitRecord& exit) {
    if (!processes_.apply(exit)) return;
    if (hooks_.on_exit) hooks_.on_exit(exit.pid);
    end_program(exit.pid, exit.tid);
  }
  void end_program(int32_t pid, int32_t tid) {
    for (const auto& watcher : program_watchers_) watcher(pid, tid, processes_.now_ns());
  }

  void advance(uint64_t time_ns) {
    if (blind_until_ns_ && time_ns > *blind_until_ns_) {
      blind_until_ns_.reset();
      processes_.clear();
    }
    processes_.advance(time_ns);
  }

  void lose(std::string_view cause, uint64_t samples) {
    if (samples == 0) return;
    ledger_.received += samples;
    auto found = ledger_.lost.find(cause);
    if (found == ledger_.lost.end()) found = ledger_.lost.emplace(cause, 0).first;
    found->second += samples;
  }

  ProcessTable::Task task_of(const Sample& sample);
  const Mapping* locate(const Sample& sample, const TrackedProcess& process);
  const Trace& trace(const Sample& sample, const Mapping* leaf, const ProcessTable::Task& task);
  void enter_in_ledger(const Trace& trace);
  void charge(const Sample& sample, const ProcessTable::Task& task, const Trace& trace);
  void announce_anonymous_code(const Sample& sample, TrackedProcess& process, const Trace& trace);
  bool passes_filter(const TrackedProcess& process, const Binary* leaf) const;
  ContextId context_of(const ProcessTable::Task& task, const Sample& sample);

  const CollectorSettings settings_;
  const ProcessHooks hooks_;
  SystemProvider& provider_;
  ProcessTable processes_;
  // Stands for a process that may have gone. Its generated code was announced when it was traced.
  TrackedProcess late_process_{.ran_anonymous_code = true};
  FrameTable frames_;
  StackTracer tracer_;
  ReadyFrameTracer ready_tracer_;
  const KeptStack probe_cost_{
      {{std::make_shared<Binary>(Image{.kind = ImageKind::unsampled, .path = kProbeCostImage})}}};
  Tally tally_;
  std::unique_ptr<LastingStacks> lasting_;  // once there are any
  KnownStacks known_;
  std::vector<std::function<void(int32_t, int32_t, uint64_t)>> program_watchers_;
  Ledger ledger_;
  Weaver weaver_{settings_, frames_, ledger_};
  int64_t clock_offset_ns_ = 0;
  std::optional<uint64_t> blind_until_ns_;
  bool shed_samples_ = false;

  struct ContextKey {
    uint64_t stamp = 0;  // the thread's
    int32_t cpu = 0;
    uint32_t labels = 0;  // from label_sets_; 0 for none

    bool operator==(const ContextKey&) const = default;
    template <typename Hash>
    friend Hash AbslHashValue(Hash hash, const ContextKey& key) {
      return Hash::combine(std::move(hash), key.stamp, key.cpu, key.labels);
    }
  };
  absl::flat_hash_map<ContextKey, ContextId> context_ids_;
  absl::flat_hash_map<std::vector<Label>, uint32_t> label_sets_;
  std::vector<Label> labels_;  // the last sample's
  std::vector<Context> contexts_;
  std::vector<std::shared_ptr<Application>> applications_;  // by ContextId
};

bool Collector::State::count(const Sample& sample) {
  advance(sample.time_ns);
  if (blind_until_ns_ || shed_samples_) {
    lose(blind_until_ns_ ? kProcessRecordsLost : loss::kOverload, 1);
    return true;
  }
  const ProcessTable::Task task = task_of(sample);
  const Mapping* leaf = locate(sample, task.process);
  if (!passes_filter(task.process, leaf != nullptr ? leaf->binary.get() : nullptr)) {
    lose(loss::kFiltered, 1);
    return true;
  }
  const Trace& traced = trace(sample, leaf, task);
  if (was_recalled(sample.recalled)) return false;
  charge(sample, task, traced);
  return true;
}

std::optional<KeptStack> Collector::State::keep_stack(const Sample& sample) {
  advance(sample.time_ns);
  if (blind_until_ns_) return std::nullopt;
  const ProcessTable::Task task = task_of(sample);
  const Trace& traced = trace(sample, locate(sample, task.process), task);
  if (was_recalled(sample.recalled)) return std::nullopt;
  announce_anonymous_code(sample, task.process, traced);
  KeptStack stack{.cut = traced.cut, .is_mapped = traced.is_mapped};
  stack.frames.reserve(traced.frames.size());
  for (const FrameId id : traced.frames) {
    const Frame& frame = frames_[id];
    stack.frames.push_back(
        {frames_.binary(frame.image), frame.offset.value, frame.is_return_address});
  }
  return stack;
}

void Collector::State::count_late(const Sample& sample, const KeptTask& task,
                                  const KeptStack* stack) {
  if (shed_samples_) return lose(loss::kOverload, 1);
  late_process_.application = task.application;
  TrackedThread thread{task.thread_name, task.stamp, false};
  const Binary* leaf = stack != nullptr ? stack->frames.front().binary.get() : nullptr;
  if (!passes_filter(late_process_, leaf)) return lose(loss::kFiltered, 1);
  charge(sample, {late_process_, thread},
         stack != nullptr ? ready_tracer_.trace(*stack)
                          : ready_tracer_.trace(sample.frames, late_process_));
}

ProcessTable::Task Collector::State::task_of(const Sample& sample) {
  // Tasks outside our PID namespace are reported as 0, like the idle task.
  const bool is_outsider = sample.pid == 0 && sample.mode == CpuMode::user;
  const ProcessTable::Task task = processes_.find(is_outsider ? -1 : sample.pid, sample.tid);
  if (sample.mode == CpuMode::user && sample.frames.empty()) task.process.in_exec = false;
  if (!std::exchange(task.process.was_sampled, true) && hooks_.on_sampled)
    hooks_.on_sampled(sample.pid);
  return task;
}

const Mapping* Collector::State::locate(const Sample& sample, const TrackedProcess& process) {
  return sample.frames.empty() ? tracer_.locate(sample, process)
                               : ReadyFrameTracer::locate(sample.frames.front(), process);
}

const Trace& Collector::State::trace(const Sample& sample, const Mapping* leaf,
                                     const ProcessTable::Task& task) {
  if (!sample.frames.empty()) return ready_tracer_.trace(sample.frames, task.process);
  if (settings_.is_probe_cost && settings_.is_probe_cost(sample, *task.process.space)) {
    return ready_tracer_.trace(probe_cost_);
  }
  const Trace& native = tracer_.trace(sample, leaf, task.process);
  const Interpreter* interpreter = task.process.interpreter.get();
  return interpreter != nullptr && task.thread.running
             ? weaver_.weave(native, *interpreter, sample.interpreted)
             : native;
}

std::optional<LastingStack> Collector::State::remember(const Sample& sample,
                                                       const FrameTest& is_plumbing) {
  advance(sample.time_ns);
  if (blind_until_ns_) {
    lose(kProcessRecordsLost, 1);
    return std::nullopt;
  }
  const ProcessTable::Task task = task_of(sample);
  const bool may_be_known = settings_.machine && !task.process.interpreter;
  if (const LastingStack* known =
          may_be_known ? known_.find(sample, *settings_.machine, task.thread.stamp) : nullptr) {
    ++ledger_.received;
    ++ledger_.attributed;
    return *known;
  }
  tracer_.keep_evidence_in(may_be_known ? &known_.evidence() : nullptr);
  const Trace& traced = trace(sample, locate(sample, task.process), task);
  tracer_.keep_evidence_in(nullptr);
  enter_in_ledger(traced);
  announce_anonymous_code(sample, task.process, traced);
  if (!lasting_) lasting_ = std::make_unique<LastingStacks>();
  LastingStack stack = lasting_->add(traced, frames_, is_plumbing);
  stack.thread_stamp = task.thread.stamp;
  if (may_be_known) known_.add(stack);
  return stack;
}

void Collector::State::count_subtotal(const Subtotal& subtotal, const KeptTask& task) {
  late_process_.application = task.application;
  TrackedThread thread{task.thread_name, task.stamp, false};
  const Sample owner{.pid = subtotal.pid, .tid = subtotal.tid, .labels = subtotal.labels};
  const uint64_t wall_ns = subtotal.time_ns + static_cast<uint64_t>(clock_offset_ns_);
  tally_.append({.metric = subtotal.metric,
                 .stack = lasting_->in_batch(subtotal.stack, frames_, tally_),
                 .context = context_of({late_process_, thread}, owner),
                 .begin_ns = wall_ns - wall_ns % subtotal.span_ns,
                 .span_ns = subtotal.span_ns,
                 .samples = subtotal.samples,
                 .weight = subtotal.weight});
}

void Collector::State::enter_in_ledger(const Trace& trace) {
  if (trace.is_mapped) {
    ++ledger_.received;
    ++ledger_.attributed;
    if (trace.cut != nullptr) ++ledger_.cut_stacks[trace.cut];
  } else {
    lose(loss::kNoMapping, 1);
  }
}

void Collector::State::charge(const Sample& sample, const ProcessTable::Task& task,
                              const Trace& trace) {
  enter_in_ledger(trace);
  const bool is_spread = sample.span_ns != 0;
  const uint64_t span_ns = trace.touches_anonymous && !is_spread
                               ? std::min(kAnonymousBucketNs, settings_.bucket_ns)
                               : settings_.bucket_ns;
  // The source's idea of where a bucket begins may be a moment off.
  const uint64_t wall_ns =
      sample.time_ns + static_cast<uint64_t>(clock_offset_ns_) + (is_spread ? span_ns / 2 : 0);
  const StackId root = trace.cut != nullptr ? kTruncatedRoot : kStackRoot;
  tally_.add({.metric = sample.metric,
              .stack = tally_.stack(trace.frames, root, sample.cpu),
              .context = context_of(task, sample),
              .begin_ns = wall_ns - wall_ns % span_ns,
              .span_ns = is_spread ? sample.span_ns : span_ns,
              .samples = 1,
              .weight = sample.value},
             settings_.bucket_ns);
  announce_anonymous_code(sample, task.process, trace);
}

void Collector::State::announce_anonymous_code(const Sample& sample, TrackedProcess& process,
                                               const Trace& trace) {
  if (trace.touches_anonymous && !std::exchange(process.ran_anonymous_code, true) &&
      hooks_.on_anonymous_code) {
    hooks_.on_anonymous_code(sample.pid, process.forebears);
  }
}

bool Collector::State::passes_filter(const TrackedProcess& process, const Binary* leaf) const {
  const std::vector<std::string>& filter = settings_.image_filter;
  const auto listed = [&](const Binary* binary) {
    return binary != nullptr &&
           std::find(filter.begin(), filter.end(), binary->path()) != filter.end();
  };
  return filter.empty() || listed(process.application->binary.get()) || listed(leaf);
}

ContextId Collector::State::context_of(const ProcessTable::Task& task, const Sample& sample) {
  ContextKey key{task.thread.stamp, sample.cpu};
  labels_.assign(sample.labels.begin(), sample.labels.end());
  if (!labels_.empty()) {
    key.labels = label_sets_.try_emplace(labels_, label_sets_.size() + 1).first->second;
  }
  const auto [found, is_new] = context_ids_.try_emplace(key, contexts_.size());
  if (is_new) {
    contexts_.push_back({.pid = sample.pid,
                         .tid = sample.tid,
                         .cpu = sample.cpu,
                         .thread_name = task.thread.name,
                         .labels = labels_});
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
  label_sets_.clear();
  applications_.clear();

  Batch batch;
  batch.profile.contexts = std::exchange(contexts_, {});
  frames_.finish_batch(batch);
  tally_.finish_batch(batch.profile);
  if (lasting_) lasting_->finish_batch();
  if (settings_.interpreters != nullptr) join_script_images(batch.profile);
  batch.ledger = std::exchange(ledger_, {});
  batch.clock_offset_ns = clock_offset_ns_;
  return batch;
}

Collector::Collector(CollectorSettings settings, SystemProvider& provider, ProcessHooks hooks)
    : state_(std::make_unique<State>(std::move(settings), provider, std::move(hooks))) {}

Collector::~Collector() = default;

bool Collector::add(const Sample& sample) {
  return state_->count(sample);
}

KeptTask Collector::keep(int32_t pid, int32_t tid) {
  const ProcessTable::Task task = state_->processes_.find(pid, tid);
  const std::shared_ptr<Application>& application = task.process.application;
  return {application, application->binary.get(), task.thread.name, task.thread.stamp};
}

void Collector::add(const Sample& sample, const KeptTask& task) {
  state_->count_late(sample, task, nullptr);
}

std::optional<KeptStack> Collector::trace(const Sample& sample) {
  return state_->keep_stack(sample);
}

void Collector::add(const Sample& sample, const KeptTask& task, const KeptStack& stack) {
  state_->count_late(sample, task, &stack);
}

const AddressSpace& Collector::code_of(int32_t pid) {
  return *state_->processes_.find(pid, pid).process.space;
}

SystemProvider& Collector::system() {
  return state_->provider_;
}

std::optional<LastingStack> Collector::remember(const Sample& sample,
                                                const FrameTest& is_plumbing) {
  return state_->remember(sample, is_plumbing);
}

void Collector::add(const Subtotal& subtotal, const KeptTask& task) {
  state_->count_subtotal(subtotal, task);
}

StackId Collector::before_generated_code(StackId lasting) {
  return state_->lasting_->before_generated_code(lasting);
}

void Collector::watch_programs(std::function<void(int32_t, int32_t, uint64_t)> on_end) {
  state_->program_watchers_.push_back(std::move(on_end));
}

void Collector::follow(uint64_t time_ns, const TaskChange& change) {
  state_->advance(time_ns);
  std::visit([this](const auto& body) { state_->follow(body); }, change);
}

void Collector::lose(std::string_view cause, uint64_t samples) {
  state_->lose(cause, samples);
}

void Collector::adopt_process(int32_t pid, uint64_t time_ns) {
  state_->processes_.advance(time_ns);
  state_->processes_.adopt(pid);
}

void Collector::forget_processes() {
  state_->processes_.clear();
}

void Collector::lose_track_until(uint64_t time_ns) {
  state_->blind_until_ns_ = time_ns;
}

void Collector::set_clock_offset(int64_t offset_ns) {
  state_->clock_offset_ns_ = offset_ns;
}

void Collector::shed_stacks(bool shed) {
  state_->tracer_.shed_stacks(shed);
}

void Collector::shed_samples(bool shed) {
  state_->shed_samples_ = shed;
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

std::vector<int32_t> Collector::running_processes() const {
  return state_->processes_.running();
}

Batch Collector::take_batch() {
  return state_->take_batch();
}

}  // namespace op
