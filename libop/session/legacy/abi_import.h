#pragma once

#include "libop/base/files/files.h"

namespace op {

// Rewrites the OProfile sample file `input`, laid out as another machine's `abi` file describes,
// in this machine's layout. An existing `output` is added to. Throws Error and then changes
// nothing.
void import_foreign_sample_file(const Path& abi, const Path& input, const Path& output);

}  // namespace op
