#pragma once

#include <vector>

#include "libop/session/dimension.h"
#include "libop/session/metric.h"

// What a heap profile holds. doc/session-format.md says how to read it.
namespace op::heap {

inline constexpr char kAllocatedBytes[] = "ALLOCATED_BYTES";
inline constexpr char kAllocations[] = "ALLOCATIONS";
inline constexpr char kPeakBytes[] = "PEAK_BYTES";
inline constexpr char kUnfreedBytes[] = "UNFREED_BYTES";
inline constexpr char kUnfreedBlocks[] = "UNFREED_BLOCKS";

// The dimension that tells a program's own mappings from its blocks, and its values.
inline constexpr char kAllocator[] = "allocator";
inline constexpr char kMalloc[] = "malloc";
inline constexpr char kMmap[] = "mmap";

// Incidents in the ledger. The first two are exact, however the blocks were sampled.
inline constexpr char kCalls[] = "calls of malloc and its kin";
inline constexpr char kBytes[] = "bytes from malloc and its kin";
inline constexpr char kFreesSeen[] = "frees of sampled blocks";
inline constexpr char kFreesLost[] = "frees that could not be recorded";
inline constexpr char kHiddenHeaps[] = "programs whose heap could not be seen";
// A loss: the recorder was stopped, or far behind.
inline constexpr char kBufferFull[] = "heap buffer full";

// The order of metrics().
enum MetricIndex : uint8_t {
  allocated_bytes,
  allocations,
  peak_bytes,
  unfreed_bytes,
  unfreed_blocks
};

// `interval_bytes` is the mean between samples; 1 takes every block, and 0 is one that varies.
std::vector<Metric> metrics(uint64_t interval_bytes);
Dimension allocator_dimension();

bool is_heap_metric(const Metric& metric);
// A report has such a metric only if event: asks for it.
bool is_on_request(const Metric& metric);
// The title of its column in a table; empty for any other metric.
std::string_view column_title(const Metric& metric);
bool is_mapping(const Context& context);

}  // namespace op::heap
