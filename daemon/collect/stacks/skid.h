#pragma once

#include <vector>

#include "daemon/collect/processes/address_space.h"
#include "daemon/collect/stacks/frame_table.h"

// A precise event gives the address of its own instruction, but its registers and call chain are
// from the interrupt, some instructions later. By then a call or a return may have come between.
namespace op {

// Where the bounds of functions are not known, addresses this close count as one function's.
inline bool are_neighbours(uint64_t a, uint64_t b) {
  constexpr uint64_t kNearBytes = 64;
  return a - b + kNearBytes <= 2 * kNearBytes;
}

// `stack` is that of the interrupt, innermost first. Takes off its inner frames to leave the
// callers of `sampled`. False if the code does not show how the two are related.
bool keep_callers_of(RuntimeAddress sampled, const Mapping& mapping, FrameTable& frames,
                     std::vector<FrameId>& stack);

}  // namespace op
