#include "libpp/select/time/time_steps.h"

#include <algorithm>

#include "libop/base/clock.h"
#include "libop/session/metrics/waiting.h"

namespace op {

uint64_t time_step_ns(const Selection& selection) {
  constexpr uint64_t kMostSteps = 30;
  const std::vector<Count>& counts = selection.profile.counts;
  Interval all{UINT64_MAX, 0};
  uint64_t least_ns = 0;
  for (const Count& count : counts) {
    all = {std::min(all.begin_ns, count.begin_ns), std::max(all.end_ns, count.bucket().end_ns)};
    if (!is_wall_clock(selection.info.metrics[count.metric])) {
      least_ns = std::max(least_ns, count.span_ns);
    }
  }
  if (!counts.empty()) least_ns = std::max(least_ns, (all.end_ns - all.begin_ns) / kMostSteps);
  for (const uint64_t seconds : {1, 10, 60, 600, 3600}) {
    if (seconds * kSecondNs >= least_ns) return seconds * kSecondNs;
  }
  return 86400 * kSecondNs;
}

void cut_waits_into_steps(Selection& selection) {
  constexpr uint64_t kMostPieces = 1000;
  const uint64_t step_ns = time_step_ns(selection);
  std::vector<Count>& counts = selection.profile.counts;
  for (size_t id = 0, whole = counts.size(); id < whole; ++id) {
    Count rest = counts[id];
    if (!is_wall_clock(selection.info.metrics[rest.metric])) continue;
    if (rest.span_ns / step_ns > kMostPieces) continue;
    while (rest.begin_ns % step_ns + rest.span_ns > step_ns) {
      Count piece = rest;
      piece.span_ns = step_ns - rest.begin_ns % step_ns;
      piece.weight = static_cast<uint64_t>(static_cast<double>(rest.weight) *
                                           static_cast<double>(piece.span_ns) /
                                           static_cast<double>(rest.span_ns));
      piece.samples = 1;
      counts.push_back(piece);
      rest.begin_ns += piece.span_ns;
      rest.span_ns -= piece.span_ns;
      rest.weight -= std::min(rest.weight, piece.weight);
    }
    counts[id] = rest;
  }
}

}  // namespace op
