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
  // Counts that differ only in other dimensions are added up. Their time buckets are then 0 and 0,
  // and their contexts as keep_only() leaves them.
  std::optional<DimensionSet> dimensions;
  std::function<bool(const Metric&)> wants_metric;
  std::optional<Interval> period;  // only the time buckets that touch it

  bool keeps(std::string_view tag) const { return !dimensions || dimensions->contains(tag); }
};

}  // namespace op
