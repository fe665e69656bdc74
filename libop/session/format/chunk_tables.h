#pragma once

#include <vector>

#include "libop/session/profile.h"
#include "libop/session/reading/read_plan.h"

namespace op {

namespace stored {
class Chunk;
class Tables;
}  // namespace stored

// Deeper than any stack that a perf_event record can carry.
inline constexpr uint32_t kMaxStoredDepth = 16384;
// In any one table. It is well above what the writer puts in a chunk.
inline constexpr uint32_t kMaxStoredRows = 400'000;

// Each adds a chunk's frames, stacks and counts to `profile`, which has only its images and
// contexts so far. False if an index is out of range. The first may leave out callers and times
// that `plan` does not ask for; `column` is room for it to work in.
bool load_tables(const stored::Tables& from, size_t metric_count, const ReadPlan& plan,
                 std::vector<uint64_t>& column, Profile& profile);
bool load_version_1_tables(const stored::Chunk& from, size_t metric_count, Profile& profile);

}  // namespace op
