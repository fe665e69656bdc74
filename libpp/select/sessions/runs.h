#pragma once

#include <algorithm>

#include "libop/session/session_info.h"

namespace op {

// The run that a Context::run stands for. Null for kMerged, and for one that the session lacks.
inline const RunInfo* run_numbered(const SessionInfo& info, int32_t number) {
  return number >= 1 && number <= std::ssize(info.runs) ? &info.runs[number - 1] : nullptr;
}

inline uint64_t run_length_ns(const RunInfo& run) {
  return run.end_ns - std::min(run.start_ns, run.end_ns);
}

inline uint64_t total_length_ns(const std::vector<RunInfo>& runs) {
  uint64_t total_ns = 0;
  for (const RunInfo& run : runs) total_ns += run_length_ns(run);
  return total_ns;
}

}  // namespace op
