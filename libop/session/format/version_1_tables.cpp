#include <session.pb.h>

#include "libop/session/format/chunk_tables.h"

namespace op {
namespace {

template <typename... Columns>
bool all_have_size(int rows, const Columns&... columns) {
  return ((columns.size() == rows) && ...);
}

bool load_frames(const stored::Chunk& chunk, Profile& profile) {
  const int rows = chunk.frame_image_size();
  if (!all_have_size(rows, chunk.frame_offset_step(), chunk.frame_is_return_address()))
    return false;
  profile.frames.reserve(rows);
  FileOffset offset;
  for (int row = 0; row < rows; ++row) {
    if (chunk.frame_image(row) >= profile.images.size()) return false;
    offset = offset + static_cast<uint64_t>(chunk.frame_offset_step(row));
    profile.frames.push_back({chunk.frame_image(row), offset, chunk.frame_is_return_address(row)});
  }
  return true;
}

bool load_stacks(const stored::Chunk& chunk, Profile& profile) {
  const int rows = chunk.stack_parent_size();
  if (!all_have_size(rows, chunk.stack_frame())) return false;
  profile.stacks.reserve(rows);
  std::vector<uint16_t> depths(rows, 1);
  for (int row = 0; row < rows; ++row) {
    const uint32_t code = chunk.stack_parent(row);
    if (code > row + 1U || chunk.stack_frame(row) >= profile.frames.size()) return false;
    const StackId parent = code < 2 ? kStackRoot - code : row - (code - 1);
    if (!is_root(parent)) depths[row] = depths[parent] + 1;
    if (depths[row] > kMaxStoredDepth) return false;
    profile.stacks.push_back({parent, chunk.stack_frame(row)});
  }
  return true;
}

bool load_counts(const stored::Chunk& chunk, size_t metric_count, Profile& profile) {
  const int rows = chunk.count_event_size();
  if (!all_have_size(rows, chunk.count_context(), chunk.count_stack_step(),
                     chunk.count_begin_step(), chunk.count_span(), chunk.count_samples(),
                     chunk.count_period(), chunk.count_extra_weight())) {
    return false;
  }
  profile.counts.reserve(rows);
  uint64_t stack = 0;
  uint64_t begin = 0;
  for (int row = 0; row < rows; ++row) {
    stack += static_cast<uint64_t>(chunk.count_stack_step(row));
    begin += static_cast<uint64_t>(chunk.count_begin_step(row));
    if (chunk.count_event(row) >= metric_count || stack >= profile.stacks.size() ||
        chunk.count_context(row) >= profile.contexts.size()) {
      return false;
    }
    const uint64_t samples = chunk.count_samples(row);
    profile.counts.push_back(
        {.metric = chunk.count_event(row),
         .stack = static_cast<StackId>(stack),
         .context = chunk.count_context(row),
         .begin_ns = begin * chunk.time_unit_ns(),
         .span_ns = chunk.count_span(row) * chunk.time_unit_ns(),
         .samples = samples,
         .weight = samples * chunk.count_period(row) + chunk.count_extra_weight(row)});
  }
  return true;
}

}  // namespace

bool load_version_1_tables(const stored::Chunk& from, size_t metric_count, Profile& profile) {
  return load_frames(from, profile) && load_stacks(from, profile) &&
         load_counts(from, metric_count, profile);
}

}  // namespace op
