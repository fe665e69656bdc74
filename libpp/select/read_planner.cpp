#include "libpp/select/read_planner.h"

#include <algorithm>

#include "libop/session/hosts.h"
#include "libpp/select/grouping.h"
#include "libpp/select/sample_filter.h"
#include "libpp/select/separation.h"
#include "libpp/select/sessions/mismatch.h"

namespace op {

namespace {

// Time buckets that lie outside the session count as its first or last moment.
Interval period_to_read(const TimeRange& range, Interval session) {
  Interval period = place_in_session(range, session);
  if (period.begin_ns <= session.begin_ns) period.begin_ns = 0;
  if (period.end_ns >= session.end_ns) period.end_ns = UINT64_MAX;
  return period;
}

DimensionSet dimensions_in_use(const Selection& selection, const SelectOptions& options) {
  DimensionSet used = dimensions_apart(selection, separated_dimensions(selection, options));
  for (const auto& [tag, values] : selection.specification.values) used.insert(tag);
  used.merge(dimensions_to_group_by(grouping_dimensions(selection.dimensions, options.by)));
  if (!selection.specification.thread_names.empty()) used.insert(dimension::kThread);
  if (!selection.specification.commands.empty()) {
    used.insert({dimension::kRun, dimension::kProcess});
  }
  if (selection.specification.time) used.insert(dimension::kTime);
  for (const Metric& metric : selection.info.metrics) {
    if (metric.combining == Combining::level) {
      used.insert({dimension::kRun, dimension::kTime, dimension::kHost});
    }
  }
  return used;
}

}  // namespace

ReadPlan plan_reading(const Selection& selection, const SelectOptions& options) {
  const Specification& wanted = selection.specification;
  ReadPlan plan{.callers = options.whole_stacks, .interpreter_frames = options.interpreter_frames};
  // The error for a misspelt tag lists what the session holds in that tag's dimension.
  if (std::ranges::any_of(wanted.any_images, looks_like_a_tag)) return plan;

  if (options.every_dimension) plan.most_counts = options.most_counts;
  if (!options.every_dimension || plan.most_counts != 0) {
    plan.dimensions = dimensions_in_use(selection, options);
  } else if (options.without_time) {
    plan.dimensions = dimensions_in_use(selection, options);
    for (const Dimension& each : selection.dimensions) {
      if (each.in_context()) plan.dimensions->insert(each.tag);
    }
  }
  // Without the extent, only the counts can tell when the sessions ran and how much they hold.
  if (!selection.extent) return plan;
  if (wanted.time) {
    plan.period =
        period_to_read(*wanted.time, recorded_interval(selection.info, *selection.extent));
    return plan;  // which buckets a narrow range gets depends on those of every metric
  }
  // A count is left to the filter: it may be a mean, which changes when sessions are merged.
  if (!wanted.events.empty() || !wanted.unit_masks.empty()) {
    plan.metrics = [by_name =
                        Specification{.events = wanted.events, .unit_masks = wanted.unit_masks}](
                       const Metric& metric) { return selects_metric(by_name, metric); };
  }
  return plan;
}

}  // namespace op
