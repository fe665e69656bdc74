#pragma once

#include <optional>
#include <string>

#include "libop/session/ledger.h"

namespace op {

// Why CPU time has no samples: the keys of Ledger::unsampled_ns.
namespace unsampled {
inline constexpr char kShortTasks[] = "short threads and processes";
inline constexpr char kKernel[] = "kernel not sampled";
inline constexpr char kThrottling[] = "throttling";
inline constexpr char kTurns[] = "counters taking turns";
inline constexpr char kEarlierChildren[] = "children that were already running";
inline constexpr char kUnexplained[] = "no known cause";
}  // namespace unsampled

// The key of Ledger::incidents for the part of a run in which sampling was off.
inline constexpr char kPausedMs[] = "milliseconds paused";

// The key of Ledger::incidents for the part of unsampled::kKernel that has rows.
inline constexpr char kKernelShownMs[] = "milliseconds of kernel time in [unsampled]";

// Less CPU time than this is too little to draw conclusions from.
inline constexpr uint64_t kNotableCpuNs = 20'000'000;

// If over a tenth of the CPU time has no samples: how much, why, and what to do. It has no full
// stop.
std::optional<std::string> coverage_notice(const Ledger& ledger);

}  // namespace op
