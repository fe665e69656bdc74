#pragma once

#include "libop/base/files/files.h"
#include "tests/stress/replay/script.h"

namespace op::stress {

struct ReplaySettings {
  Path session_dir;
  size_t cpus = 0;
  uint64_t samples = 0;
  uint64_t rate_hz = 0;  // on each CPU
  UnwindMethod unwind = UnwindMethod::none;
};

// CPU time, which does not depend on what else the machine is doing.
struct ReplayCost {
  uint64_t collecting_ns = 0;
  uint64_t flushing_ns = 0;
  uint64_t longest_flush_ns = 0;
  uint64_t rows = 0;  // of every batch
};

// Records a machine whose CPUs are all busy with `script`, into a real session. Simulated time
// waits for the recorder, so no sample is lost.
ReplayCost replay(const ReplaySettings& settings, const SamplingPlan& plan, const Script& script);

}  // namespace op::stress
