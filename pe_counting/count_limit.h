#pragma once

#include "libop/base/error.h"
#include "pe_counting/count_report.h"

namespace op {

// Whether any count is over `limit_percent` above its baseline, beyond the noise that repeated runs
// show. `notify` hears of each such row, and of those that cannot be judged. Throws if none can.
bool exceeds_count_limit(const CountReport& report, double limit_percent, const Notify& notify);

}  // namespace op
