#pragma once

#include "libop/session/metric.h"

// What operf --calls and --count-lines record. In both metrics a count of no weight says that a
// probe was there, so that code which never ran can be told from code which was not counted.
namespace op {

// The Metric::quantity of entries to a function. Such a count's weight belongs to its innermost
// frame and to the call that made that frame, and says nothing of the calls further out.
inline constexpr char kCallQuantity[] = "calls";
// That of the times that an instruction ran. A line may have several such instructions.
inline constexpr char kRunQuantity[] = "runs";

inline bool counts_calls(const Metric& metric) {
  return metric.quantity == kCallQuantity;
}
inline bool counts_lines(const Metric& metric) {
  return metric.quantity == kRunQuantity;
}

inline Metric calls_metric() {
  return {.name = "CALLS",
          .description = "entries to the chosen functions",
          .count = 1,
          .kernel = false,
          .exact = true,
          .quantity = kCallQuantity};
}

inline Metric lines_metric() {
  return {.name = "LINES",
          .description = "runs of the source lines of the chosen functions",
          .count = 1,
          .kernel = false,
          .exact = true,
          .quantity = kRunQuantity};
}

// The path of the marker image that has the time which the probes themselves took.
inline constexpr char kProbeCostImage[] = "[probes]";

namespace cut {
inline constexpr char kCallRecordLost[] = "call counted without its record";
}  // namespace cut

}  // namespace op
