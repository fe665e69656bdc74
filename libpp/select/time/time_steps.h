#pragma once

#include "libpp/select/selection.h"

namespace op {

// A round length that gives a screenful of rows, and is no finer than the counts.
uint64_t time_step_ns(const Selection& selection);

// Cuts the counts of long waits, which fill their wide buckets evenly, into such steps.
void cut_waits_into_steps(Selection& selection);

}  // namespace op
