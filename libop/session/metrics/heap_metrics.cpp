#include "libop/session/metrics/heap_metrics.h"

#include <algorithm>

namespace op::heap {

std::vector<Metric> metrics(uint64_t interval_bytes) {
  std::vector<Metric> all = {
      {.name = kAllocatedBytes,
       .description = "all that was allocated",
       .unit = Unit::bytes,
       .quantity = "alloc_space"},
      {.name = kAllocations, .description = "blocks allocated", .quantity = "alloc_objects"},
      {.name = kPeakBytes,
       .description = "the live heap",
       .unit = Unit::bytes,
       .combining = Combining::level,
       .quantity = "peak_space",
       .restated = true},
      {.name = kUnfreedBytes,
       .description = "live at exit, or now",
       .unit = Unit::bytes,
       .quantity = "inuse_space",
       .restated = true},
      {.name = kUnfreedBlocks,
       .description = "blocks live at exit, or now",
       .quantity = "inuse_objects",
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

bool is_heap_metric(const Metric& metric) {
  return !column_title(metric).empty();
}

bool is_on_request(const Metric& metric) {
  return metric.name == kUnfreedBlocks;
}

std::string_view column_title(const Metric& metric) {
  constexpr std::pair<std::string_view, std::string_view> kTitles[] = {
      {kAllocatedBytes, "allocated"},
      {kAllocations, "blocks"},
      {kPeakBytes, "peak"},
      {kUnfreedBytes, "unfreed"},
      {kUnfreedBlocks, "blocks"}};
  for (const auto& [name, title] : kTitles) {
    if (metric.name == name) return title;
  }
  return {};
}

bool is_mapping(const Context& context) {
  return std::ranges::count(context.labels, Label{kAllocator, kMmap}) != 0;
}

}  // namespace op::heap
