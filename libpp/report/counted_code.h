#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "libop/session/metrics/exact_counts.h"
#include "libpp/report/resolved_profile.h"

// What reports make of the exact counts of calls and lines.
namespace op {

inline const Metric& metric_of_class(const Selection& selection, ClassId id) {
  return selection.info.metrics[selection.classes[id].metric];
}

// How often each line that had a probe ran, in the classes that count lines. In one copy of a line
// that is the most that any of its instructions ran; its copies, inlined or not, add up.
std::map<SourceLine, Amounts> count_line_runs(const ResolvedProfile& profile);

// A line of the heading for each metric of time, if the probes took any of it.
std::vector<std::string> probe_cost_lines(const Selection& selection);

// For stderr: calls without a caller, if the callers were read.
std::vector<std::string> call_count_notices(const Selection& selection);

// The frames at which calls were counted. Such a call is the function's own, even if its first
// instruction belongs to code that was inlined into it.
std::set<FrameId> counted_entries(const Selection& selection);

}  // namespace op
