#include "daemon/record/source_set.h"

#include <algorithm>

namespace op {

SourceSet::SourceSet(std::span<const SourceMaker> makers, SourceContext context)
    : clock_(context.clock) {
  for (const SourceMaker make : makers) {
    context.first_metric = static_cast<MetricId>(declared_.metrics.size());
    std::unique_ptr<Source> source = make(context);
    if (!source) continue;
    source->declare(declared_);
    sources_.push_back(std::move(source));
  }
}

uint64_t SourceSet::time_to_fill_ns() const {
  uint64_t least_ns = kEndOfTime;
  for (const auto& source : sources_) least_ns = std::min(least_ns, source->time_to_fill_ns());
  return least_ns;
}

// A mapping or a fork is in its queue before any sample that depends on it is taken. So it is
// enough that the horizon is fixed before the queues are looked at.
void SourceSet::drain(Collector& collector) {
  const uint64_t horizon_ns = clock_.now_ns();
  queues_.clear();
  origins_.clear();
  for (const auto& source : sources_) {
    size_t number = 0;
    for (RecordQueue* queue : source->refresh()) {
      queues_.push_back(queue);
      origins_.push_back({source.get(), number++});
    }
  }
  merge_by_time(queues_, horizon_ns, [&](size_t queue, const TimedRecord& record) {
    origins_[queue].source->charge(origins_[queue].queue, record, collector);
  });
  for (const auto& source : sources_) source->finish_pass(horizon_ns, collector);
}

}  // namespace op
