#pragma once

#include "libpp/output/format.h"

namespace op {

// The tracefile of lcov and genhtml.
Format lcov_format();

}  // namespace op
