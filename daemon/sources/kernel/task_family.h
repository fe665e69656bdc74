#pragma once

#include <absl/container/flat_hash_map.h>

#include "libop/perf/records.h"

namespace op {

// Tells the target's samples from the rest of a CPU's. Only the target's tasks are tracked, so
// whichever task a process record names is one of them.
class TaskFamily {
 public:
  void add(int32_t tid) { ended_ns_[tid] = kRunning; }
  void follow(const Record& record);
  bool owns(const SampleRecord& sample, uint64_t time_ns) const;

 private:
  static constexpr uint64_t kRunning = UINT64_MAX;

  absl::flat_hash_map<int32_t, uint64_t> ended_ns_;  // by thread
  uint64_t swept_ns_ = 0;
};

}  // namespace op
