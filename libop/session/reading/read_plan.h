#pragma once

#include <functional>
#include <optional>

#include "libop/session/dimension.h"
#include "libop/session/metric.h"

namespace op {

// What a view needs of a session. The reader drops the rest as it decodes, so that memory follows
// what is shown and not the session's length. As it stands, a plan asks for everything.
struct ReadPlan {
  bool callers = true;  // otherwise each stack is its sampled frame alone, under kStackRoot
  bool interpreter_frames = true;  // otherwise as hide_interpreter_frames() leaves them
  // Counts that differ only in other dimensions are added up. Their time buckets are then 0 and 0,
  // and their contexts as keep_only() leaves them.
  std::optional<DimensionSet> dimensions;
  // If not 0, the other dimensions are kept too, as finely as this many counts allow.
  size_t most_counts = 0;
  std::function<bool(const Metric&)> metrics;  // which to read
  std::optional<Interval> period;              // only the time buckets that touch it

  bool keeps(std::string_view tag) const { return !dimensions || dimensions->contains(tag); }
  bool wants(const Metric& metric) const { return !metrics || metrics(metric); }
  bool looks_at_time() const { return keeps(dimension::kTime) || period || most_counts != 0; }
};

// What a reader gave up to stay within ReadPlan::most_counts.
struct Coarsening {
  uint64_t bucket_ns = 0;  // time buckets were widened to this
  DimensionSet merged;
};

}  // namespace op
