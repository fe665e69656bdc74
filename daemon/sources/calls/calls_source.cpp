#include "daemon/sources/calls/calls_source.h"

#include <algorithm>

#include "daemon/collect/interpreters.h"
#include "daemon/sources/calls/call_stack.h"
#include "daemon/sources/calls/probe_accounts.h"
#include "daemon/sources/calls/probes/bpf_counter.h"
#include "daemon/sources/calls/task_tracer.h"
#include "daemon/sources/kernel/perf_records.h"
#include "libop/base/program/process_limits.h"
#include "libop/perf/event_open.h"
#include "libop/session/metrics/exact_counts.h"

namespace op {
namespace {

struct ProbeMeans {
  Architecture machine = Architecture::x86_64;
  bool has_uprobes = false;
  size_t breakpoints = 0;
};

ProbeMeans choose_probe_means(const ProbeCatalog& catalog) {
  const std::optional<Architecture> machine = this_architecture();
  if (!machine) fail("calls can be counted only on x86 and 64-bit Arm");
  const ProbeMeans means{*machine, has_uprobe_links(), count_breakpoints()};
  const size_t sites = catalog.most_sites();
  if (means.has_uprobes) {
    if (sites <= kMostUprobes) return means;
    fail(
        "that takes {} probes, and the most is {}. Choose fewer functions; LIB:GLOB narrows a glob",
        sites, kMostUprobes);
  }
  const char* needs = PerfPolicy::current().privileged
                          ? "Linux 6.10, or 6.6 with its updates, with BPF, uprobes and the right "
                            "to use them"
                          : "root";
  if (catalog.counts_lines()) fail("--count-lines needs {}; --calls does not", needs);
  if (means.breakpoints == 0) {
    fail("this machine offers no breakpoints to count calls with, and uprobes need {}", needs);
  }
  if (sites > means.breakpoints) {
    fail(
        "{} functions match, but the CPU has only {} breakpoints to count them with. Choose fewer "
        "(LIB:GLOB narrows a glob); counting thousands needs {}",
        sites, means.breakpoints, needs);
  }
  return means;
}

class CallsSource final : public Source {
 public:
  explicit CallsSource(const SourceContext& context)
      : context_(context),
        catalog_(*context.settings.probes),
        means_(choose_probe_means(catalog_)),
        rings_(context.settings, means_.machine, means_.has_uprobes),
        news_(context.clock),
        accounts_(context.first_metric),
        placer_(catalog_, rings_, news_, means_.has_uprobes, means_.breakpoints) {
    raise_descriptor_limit();
    queues_.push_back(&news_);
    for (const ProbeRings::Ring& ring : rings_.rings()) queues_.push_back(ring.queue.get());
    CallsSource::set_sampling(context.settings.starts_sampling());
    tracer_.emplace(context.settings, placer_);
  }

  void declare(RecordingInfo& recording) const override {
    recording.metrics.push_back(calls_metric());
    if (catalog_.counts_lines()) recording.metrics.push_back(lines_metric());
  }
  void configure(CollectorSettings& settings) const override {
    settings.is_probe_cost = std::bind_front(&CallsSource::is_probe_cost, this);
  }

  void set_sampling(bool on) override {
    placer_.set_counting(on);
    counting_ = on;
  }
  void add_descriptors(std::vector<pollfd>& descriptors) const override {
    for (const auto& ring : rings_.rings()) descriptors.push_back({ring.buffer->fd(), POLLIN, 0});
  }
  std::span<RecordQueue* const> refresh() override {
    news_.refresh();
    for (const ProbeRings::Ring& ring : rings_.rings()) ring.queue->refresh();
    has_every_record_ = !counting_;
    return queues_;
  }
  void charge(size_t queue, const TimedRecord& record, Collector& collector) override {
    if (queue == 0) return take_news(news_.item(), collector);
    take_call(*rings_.rings()[queue - 1].queue, record.bytes, collector);
  }
  void maintain(Collector& collector) override {
    placer_.poll();
    settle(collector);
    accounts_.end_period();
  }
  void settle(Collector& collector) override {
    accounts_.settle(context_.clock.now_ns(), has_every_record_ && !counting_, collector);
  }
  uint64_t time_to_fill_ns() const override { return rings_.time_to_fill_ns(); }
  void rescue() override {
    for (const ProbeRings::Ring& ring : rings_.rings()) ring.queue->rescue();
  }

 private:
  void take_news(const ProbeNews::Item& item, Collector& collector);
  void take_call(RingQueue& ring, std::string_view bytes, Collector& collector);
  bool is_probe_cost(const Sample& sample, const AddressSpace& space) const;

  const SourceContext context_;
  ProbeCatalog& catalog_;
  const ProbeMeans means_;
  ProbeRings rings_;
  ProbeNews news_;
  ProbeAccounts accounts_;
  ProbePlacer placer_;
  std::optional<TaskTracer> tracer_;
  std::vector<RecordQueue*> queues_;  // the news, then the rings
  const InterpretedStack unread_{};  // calls come too fast to read an interpreter's frames for each
  std::set<std::string> told_;
  bool counting_ = false;
  bool has_every_record_ = false;  // the rings have been emptied since counting stopped
};

void CallsSource::take_news(const ProbeNews::Item& item, Collector& collector) {
  if (item.placed) accounts_.open(item.placed, item.time_ns, collector);
  if (item.removed) accounts_.close(*item.removed, item.time_ns, collector);
  if (item.retracted) accounts_.retract(*item.retracted, item.site);
  if (!item.notice.empty() && told_.insert(item.notice).second) context_.notify(item.notice);
}

// A record that cannot be used is left to the probe's total.
void CallsSource::take_call(RingQueue& ring, std::string_view bytes, Collector& collector) {
  for (;; bytes = ring.front().value_or(TimedRecord()).bytes) {
    const Record record = rings_.decoder().decode(bytes);
    const auto* call = std::get_if<SampleRecord>(&record.body);
    const CallKey key = call != nullptr ? rings_.key_of(*call, bytes) : CallKey();
    if (was_recalled(&ring.recalled())) continue;
    if (call == nullptr) return;

    Sample sample = sample_of(*call, record.time_ns, context_.first_metric);
    sample.recalled = &ring.recalled();
    sample.interpreted = &unread_;
    std::optional<KeptStack> stack =
        trace_call(sample, means_.machine, context_.settings.unwind, collector);
    if (stack) return accounts_.charge_call(key, sample, std::move(*stack), !counting_, collector);
    if (!was_recalled(sample.recalled)) return;
  }
}

// Interrupts are off for much of a trap, so a timer that expires in one is mostly served at the
// instruction that the thread comes back to.
bool CallsSource::is_probe_cost(const Sample& sample, const AddressSpace& space) const {
  const std::vector<Event>& events = context_.settings.events;
  if (sample.metric >= events.size() || !events[sample.metric].is_clock || sample.is_asleep) {
    return false;
  }
  std::optional<uint64_t> pc =
      perf_pc(means_.machine, sample.register_mask, sample.registers.bytes());
  if (!sample.user_chain.empty()) pc = sample.user_chain[0];
  if (sample.mode == CpuMode::user) pc = sample.address.value;
  if (!pc) return false;
  const RuntimeAddress address(*pc);
  if (accounts_.is_at_probe(sample.pid, address)) return true;
  const Mapping* mapping = space.find(address);
  return mapping != nullptr && mapping->binary->path() == kProbeCostImage;
}

}  // namespace

std::unique_ptr<Source> make_calls_source(const SourceContext& context) {
  return context.settings.probes ? std::make_unique<CallsSource>(context) : nullptr;
}

}  // namespace op
