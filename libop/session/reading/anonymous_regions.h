#pragma once

#include "libop/session/profile.h"

namespace op {

// Moves the frames of a process's anonymous regions that overlap or touch into one image that
// spans them. An arena that grew is stored under each size that it had when it was sampled.
void join_anonymous_regions(Profile& profile);

}  // namespace op
