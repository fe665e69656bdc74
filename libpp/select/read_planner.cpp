#include "libpp/select/read_planner.h"

#include <algorithm>

#include "libpp/select/mismatch.h"
#include "libpp/select/separation.h"

namespace op {

ReadPlan plan_reading(const Selection& selection, const SelectOptions& options) {
  const Specification& wanted = selection.specification;
  ReadPlan plan{.callers = options.whole_stacks};
  // The error for a misspelt tag lists what the session holds in that tag's dimension.
  if (std::ranges::any_of(wanted.any_images, looks_like_a_tag)) return plan;
  if (options.every_dimension) return plan;

  const DimensionSet separated = separated_dimensions(selection, options.separate);
  DimensionSet& kept = plan.dimensions.emplace(dimensions_apart(selection, separated));
  for (const auto& [tag, values] : wanted.values) kept.insert(tag);
  if (wanted.time) kept.insert(dimension::kTime);
  for (const Metric& metric : selection.info.metrics) {
    if (metric.combining == Combining::level) kept.insert({dimension::kRun, dimension::kTime});
  }
  return plan;
}

}  // namespace op
