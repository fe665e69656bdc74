#pragma once

#include "libpp/select/selection.h"

namespace op {

// Readings of a level do not add up, so this keeps only the highest of each such metric: one for
// each run if runs are kept apart or grouped by, else one for each host.
void keep_highest_readings(Selection& selection, const Dimensions& grouping = {});

}  // namespace op
