#pragma once

#include <cstdint>
#include <string_view>

#include "libpp/output/report.h"

namespace op {

// Call it before the first line, with about how much will be written. If that is more than anyone
// would read, it says so and names something shorter: `remedy`, unless the columns are the cause.
void announce_if_huge(const Report& report, uint64_t bytes, std::string_view remedy);

}  // namespace op
