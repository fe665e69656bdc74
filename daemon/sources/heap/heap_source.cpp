#include "daemon/sources/heap/heap_source.h"

#include <deque>
#include <set>

#include "daemon/collect/processes/process_table.h"
#include "daemon/sources/growth.h"
#include "daemon/sources/heap/accounts.h"
#include "daemon/sources/heap/allocator_code.h"
#include "daemon/sources/heap/lane_queue.h"
#include "daemon/sources/heap/pace.h"
#include "daemon/sources/heap/preloading.h"
#include "daemon/sources/heap/shared_exchange.h"
#include "daemon/sources/perf_events.h"
#include "libop/base/text.h"
#include "libop/perf/event_open.h"

namespace op::heap {
namespace {

UniqueFd count_cpu_time(pid_t command) {
  perf_event_attr attr = dummy_event();
  attr.config = PERF_COUNT_SW_TASK_CLOCK;
  attr.inherit = attr.enable_on_exec = 1;
  UniqueFd counter = open_event(attr, command, kAnyCpu);
  if (!counter) fail_open("the command's CPU time", attr, command);
  return counter;
}

class HeapSource final : public Source {
 public:
  explicit HeapSource(const SourceContext& context);

  void declare(RecordingInfo& recording) const override {
    for (const Metric& metric : metrics(interval_)) recording.metrics.push_back(metric);
    recording.declared.push_back(allocator_dimension());
    if (context_.settings.events.empty()) recording.run.stack_copy_bytes = stack_bytes_;
  }
  void edit_environment(Environment& environment) const override {
    shim_.preload(environment);
    environment.set(kExchangeVariable, exchange_.name());
  }
  void meet(Collector& collector) override {
    collector.watch_programs([this, &collector](int32_t pid, int32_t tid, uint64_t time_ns) {
      if (!std::exchange(has_command_begun_, true)) return;  // the first to end is operf's fork
      accounts_.end_program(pid, time_ns);
      check_ended_program(collector.keep(pid, tid).application, collector);
    });
  }

  void set_sampling(bool on) override;
  void add_descriptors(std::vector<pollfd>& descriptors) const override {
    descriptors.push_back({exchange_.bell(), POLLIN, 0});
  }
  std::span<RecordQueue* const> refresh() override;
  void charge(size_t queue, const TimedRecord& timed, Collector& collector) override;
  void maintain(Collector& collector) override;
  void settle(Collector& collector) override;
  void restate(Collector& collector) override {
    accounts_.advance(sampling_ ? drained_ns_ : 0);
    accounts_.restate(collector);
  }

 private:
  void trace(const Record& record, Collector& collector);
  // Whether its thread is sure to be waiting still, with its stack as it was copied.
  bool is_held(const Record& record) const {
    return (record.head.flags & kHeld) != 0 &&
           context_.clock.now_ns() < record.head.time_ns + kHoldNs;
  }
  void check_started_program(const std::shared_ptr<Application>& application, Collector& collector);
  void check_ended_program(const std::shared_ptr<Application>& application, Collector& collector);
  void tell_of_hidden_heap(const std::string& program, std::string_view why, Collector& collector);
  void read_totals();
  Pace::Clocks read_clocks() const;

  const SourceContext context_;
  const uint64_t interval_ = context_.settings.heap_interval.value_or(0);
  const uint32_t stack_bytes_ = context_.settings.stack_copy_bytes != 0
                                    ? context_.settings.stack_copy_bytes
                                    : kMostStackBytes;
  const uint64_t first_ns_ = context_.clock.now_ns();
  const Shim shim_;
  SharedExchange exchange_;
  std::deque<LaneQueue> lanes_;
  std::vector<RecordQueue*> queues_;
  Accounts accounts_{context_.first_metric, context_.settings.bucket_ns};
  const UniqueFd cpu_time_ = count_cpu_time(context_.settings.pids.at(0));
  Pace pace_{[this] { return read_clocks(); }};
  AllocatorCode code_;
  const FrameTest is_plumbing_ = [this](const ReadyFrame& frame) {
    return code_.is_plumbing(frame);
  };
  bool sampling_ = false;
  bool has_command_begun_ = false;
  uint64_t refreshed_ns_ = 0;
  uint64_t drained_ns_ = 0;  // every record from before this has been charged

  // Programs that have loaded the shim, or are known not to have. Forks share theirs.
  std::set<std::shared_ptr<Application>> checked_;
  std::set<std::string> hidden_;

  SharedExchange::Sums totals_seen_;
  SharedExchange::Sums totals_to_enter_;
  uint64_t lost_samples_seen_ = 0;
  uint64_t lost_frees_seen_ = 0;
};

HeapSource::HeapSource(const SourceContext& context) : context_(context) {
  exchange_->stack_bytes = stack_bytes_;
  exchange_->holds_interpreters = context.interpreters != nullptr ? 1 : 0;
  exchange_->interval = interval_ != 0 ? interval_ : pace_.interval();
  for (Lane& lane : exchange_->lanes) {
    queues_.push_back(&lanes_.emplace_back(lane, [this] { exchange_.announce_progress(); }));
  }
  set_sampling(context.settings.starts_sampling());
}

void HeapSource::set_sampling(bool on) {
  read_totals();
  sampling_ = on;
  exchange_->phase = on ? Phase::sampling : Phase::paused;
}

void HeapSource::read_totals() {
  const SharedExchange::Sums sums = exchange_.sum_totals();
  const uint64_t calls = take_growth(totals_seen_.calls, sums.calls);
  const uint64_t bytes = take_growth(totals_seen_.bytes, sums.bytes);
  if (!sampling_) return;
  totals_to_enter_.calls += calls;
  totals_to_enter_.bytes += bytes;
}

Pace::Clocks HeapSource::read_clocks() const {
  const uint64_t elapsed_ns = context_.clock.now_ns();
  return {elapsed_ns, read_count(cpu_time_).value_or(elapsed_ns)};
}

std::span<RecordQueue* const> HeapSource::refresh() {
  exchange_.answer();
  const auto read_clock = [&] {
    return LaneQueue::Times{first_ns_, context_.clock.now_ns(),
                            context_.clock.namespace_offset_ns()};
  };
  for (LaneQueue& lane : lanes_) lane.refresh(read_clock);
  drained_ns_ = std::exchange(refreshed_ns_, context_.clock.now_ns());
  return queues_;
}

void HeapSource::charge(size_t /*queue*/, const TimedRecord& timed, Collector& collector) {
  const std::optional<Record> record = decode(timed);
  if (!record) return collector.lose(loss::kMalformed, 1);
  if (record->head.kind == RecordKind::start) {
    check_started_program(collector.keep(record->head.pid, record->head.tid).application,
                          collector);
  } else if (accounts_.is_allocation(*record)) {
    trace(*record, collector);
  } else {
    accounts_.release(*record);
  }
}

void HeapSource::trace(const Record& record, Collector& collector) {
  Sample sample = record.sample();
  std::shared_ptr<const InterpretedStack> interpreted;
  if (context_.interpreters != nullptr && is_held(record)) {
    interpreted = context_.interpreters->read(sample.pid, sample.tid);
    if (is_held(record)) sample.interpreted = interpreted.get();
  }
  const std::optional<LastingStack> stack = collector.remember(sample, is_plumbing_);
  if (!stack) return;
  accounts_.allocate(record, *stack, collector);
  if (interval_ != 0 || record.head.kind != RecordKind::block) return;
  const uint64_t before = pace_.interval();
  pace_.note_sample(record.capture.interval,
                    {stack->depth, record.stack.size(), stack->is_new, is_held(record)});
  if (pace_.interval() != before) exchange_->interval = pace_.interval();
}

void HeapSource::check_started_program(const std::shared_ptr<Application>& application,
                                       Collector& collector) {
  if (!checked_.insert(application).second || !application->binary) return;
  const std::string& own = code_.built_in_malloc(application->binary);
  if (own.empty()) return;
  tell_of_hidden_heap(application->binary->path(),
                      fmt::format("it has an allocator built in ({}), so only the memory that "
                                  "this maps is shown. Link the allocator as a shared library",
                                  own),
                      collector);
}

void HeapSource::check_ended_program(const std::shared_ptr<Application>& application,
                                     Collector& collector) {
  if (!application->binary || !checked_.insert(application).second) return;
  const std::string& program = application->binary->path();
  if (hidden_.contains(program)) return;
  tell_of_hidden_heap(program,
                      why_heap_is_hidden(program).value_or(
                          "it lost LD_PRELOAD, ran as another user or in another namespace, or "
                          "ended as it started"),
                      collector);
}

void HeapSource::tell_of_hidden_heap(const std::string& program, std::string_view why,
                                     Collector& collector) {
  constexpr size_t kMostNotices = 5;
  if (!hidden_.insert(program).second) return;
  ++collector.ledger().incidents[kHiddenHeaps];
  if (hidden_.size() > kMostNotices) return;
  context_.notify(fmt::format("The heap of {} cannot be seen: {}", printable(program), why));
}

void HeapSource::maintain(Collector& /*collector*/) {
  exchange_.reclaim();
  std::erase_if(checked_, [](const auto& application) { return application.use_count() == 1; });
  if (interval_ != 0) return;
  pace_.review(accounts_.live_malloc_bytes());
  exchange_->interval = pace_.interval();
}

void HeapSource::settle(Collector& collector) {
  accounts_.settle(collector);
  read_totals();
  const auto enter = [&](const char* name, uint64_t amount) {
    if (amount != 0) collector.ledger().incidents[name] += amount;
  };
  enter(kCalls, std::exchange(totals_to_enter_.calls, 0));
  enter(kBytes, std::exchange(totals_to_enter_.bytes, 0));
  enter(kFreesLost, take_growth(lost_frees_seen_, exchange_->lost_frees));
  collector.lose(kBufferFull, take_growth(lost_samples_seen_, exchange_->lost_samples));
  for (LaneQueue& lane : lanes_) collector.lose(loss::kMalformed, lane.take_faults());
}

}  // namespace
}  // namespace op::heap

namespace op {

std::unique_ptr<Source> make_heap_source(const SourceContext& context) {
  if (!context.settings.heap_interval) return nullptr;
  return std::make_unique<heap::HeapSource>(context);
}

}  // namespace op
