#pragma once

#include <vector>

#include "libop/session/profile.h"

namespace op {

// The frames of a stack, and whether callers are missing above them.
struct UnrolledStack {
  std::vector<FrameId> frames;  // innermost first
  bool truncated = false;
};

inline UnrolledStack unroll_stack(const Profile& profile, StackId stack) {
  UnrolledStack unrolled;
  for (; !is_root(stack); stack = profile.stacks[stack].parent) {
    unrolled.frames.push_back(profile.stacks[stack].frame);
  }
  unrolled.truncated = stack == kTruncatedRoot;
  return unrolled;
}

}  // namespace op
