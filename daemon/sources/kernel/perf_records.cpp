#include "daemon/sources/kernel/perf_records.h"

#include <linux/perf_event.h>

namespace op {
namespace {

// The part of a call chain between `marker` and the next one.
WordView section_of(const WordView& chain, uint64_t marker) {
  size_t begin = 0;
  while (begin < chain.size() && chain[begin++] != marker) {
  }
  size_t end = begin;
  while (end < chain.size() && chain[end] < static_cast<uint64_t>(PERF_CONTEXT_MAX)) ++end;
  return WordView(chain.bytes().substr(begin * sizeof(uint64_t), (end - begin) * sizeof(uint64_t)));
}

struct RecordCharger {
  Collector& collector;
  uint64_t time_ns;
  MetricId metric;

  void operator()(const SampleRecord& sample) const {
    collector.add(sample_of(sample, time_ns, metric));
  }
  void operator()(const LostRecord& lost) const { collector.lose(loss::kRingOverflow, lost.count); }
  void operator()(const MalformedRecord&) const { collector.lose(loss::kMalformed, 1); }
  void operator()(const ThrottleRecord&) const {
    ++collector.ledger().incidents[incident::kThrottled];
  }
  void operator()(const OtherRecord&) const {}
  void operator()(const SwitchRecord&) const {}
  void operator()(const DeferredChainRecord&) const {}  // only an import has them, and joins them
  void operator()(const auto& change) const { collector.follow(time_ns, change); }
};

}  // namespace

Sample sample_of(const SampleRecord& record, uint64_t time_ns, MetricId metric) {
  return {.metric = metric,
          .time_ns = time_ns,
          .pid = record.pid,
          .tid = record.tid,
          .cpu = record.cpu,
          .value = record.period,
          .mode = record.mode,
          .address = record.address,
          .kernel_chain = section_of(record.call_chain, PERF_CONTEXT_KERNEL),
          .user_chain = section_of(record.call_chain, PERF_CONTEXT_USER),
          .user_chain_is_lost = record.user_chain_is_lost,
          .register_abi = record.register_abi,
          .register_mask = record.register_mask,
          .registers = record.registers,
          .stack = record.stack,
          .stack_filled = record.stack_filled};
}

void charge_record(Collector& collector, const Record& record, MetricId metric) {
  std::visit(RecordCharger{collector, record.time_ns, metric}, record.body);
}

}  // namespace op
