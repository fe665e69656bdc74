#pragma once

#include "libpp/compare/side.h"

namespace op {

// Leaves each selection with one metric, which measures the same on both. Throws if there is none.
void choose_common_metric(Selection& before, Selection& after, const Notify& notify);

// Tells of differences in the recording that could pass for differences in the program.
void warn_of_unlike_sides(const Side& before, const Side& after, Per::Kind per,
                          const Notify& notify);

}  // namespace op
