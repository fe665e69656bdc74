#pragma once

#include "libpp/select/selection.h"

namespace op {

// Makes one metric of those that differ only in how often they were sampled, such as a flat run and
// one with stacks. Weights are in the metric's unit, so they add up. OProfile's sessions, whose
// calls have no weights, stay as they are. `every_reading` is as in SelectOptions.
void merge_rates(Selection& selection, bool every_reading);

}  // namespace op
