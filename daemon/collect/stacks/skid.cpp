#include "daemon/collect/stacks/skid.h"

#include <algorithm>

#include "daemon/unwind/unwind_table.h"

namespace op {

bool keep_callers_of(RuntimeAddress sampled, const Mapping& mapping, FrameTable& frames,
                     std::vector<FrameId>& stack) {
  constexpr size_t kMaxCallsBetween = 3;
  const ImageId image = frames.image(mapping.binary);
  const FileOffset offset = mapping.offset_of(sampled);
  UnwindTable* table = mapping.binary->unwind_table();
  const auto function = table != nullptr ? table->function_at(offset) : std::nullopt;

  for (size_t depth = 0; depth < std::min(stack.size(), kMaxCallsBetween + 1); ++depth) {
    const Frame frame = frames[stack[depth]];
    if (frame.image != image) continue;
    const FileOffset inside = frame.offset - (frame.is_return_address ? 1 : 0);
    if (function ? table->function_at(inside) == function
                 : are_neighbours(inside.value, offset.value)) {
      stack.erase(stack.begin(), stack.begin() + static_cast<ptrdiff_t>(depth) + 1);
      return true;
    }
  }
  // The sampled function may have returned.
  if (!function || stack.empty() || frames[stack.front()].image != image) return false;
  const auto returned_to = table->recent_return_from(*function, frames[stack.front()].offset);
  if (returned_to) stack.front() = frames.frame(mapping.binary, *returned_to, true).id;
  return returned_to.has_value();
}

}  // namespace op
