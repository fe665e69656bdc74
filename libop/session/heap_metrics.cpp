#include "libop/session/heap_metrics.h"

namespace op::heap {

std::vector<Metric> metrics(uint64_t interval_bytes) {
  std::vector<Metric> all = {
      {.name = kAllocatedBytes,
       .description = "all that was allocated",
       .unit = Unit::bytes,
       .quantity = "alloc_space"},
      {.name = kAllocations, .description = "blocks allocated", .quantity = "alloc_objects"},
      {.name = kPeakBytes,
       .description = "live when the heap was largest",
       .unit = Unit::bytes,
       .combining = Combining::level,
       .quantity = "peak_space",
       .restated = true},
      {.name = kUnfreedBytes,
       .description = "live at exit, or now",
       .unit = Unit::bytes,
       .quantity = "inuse_space",
       .restated = true}};
  for (Metric& metric : all) {
    metric.kernel = false;
    metric.exact = interval_bytes == 1;
    if (metric.unit == Unit::bytes || metric.exact) metric.count = interval_bytes;
  }
  return all;
}

Dimension allocator_dimension() {
  return {.tag = kAllocator, .title = "allocator"};
}

}  // namespace op::heap
