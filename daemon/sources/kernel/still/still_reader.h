#pragma once

#include "daemon/collect/interpreters.h"
#include "daemon/sources/kernel/still/switch_log.h"

namespace op {

struct SampledMoment {
  int32_t pid = 0;
  int32_t tid = 0;
  uint64_t time_ns = 0;
  bool in_kernel = false;
  // What only the CPU's watcher can know.
  uint64_t displaced_ns = 0;          // when it had that CPU; 0 if this is not the watcher
  bool cannot_have_returned = false;  // to user space, since a real-time watcher was waiting
};

// Taking the sample, waking the watcher and switching to it last this long at most. A thread that
// is not preempted then runs on to the next tick, or until it sleeps.
inline constexpr uint64_t kPromptSwitchNs = 60'000;
// A real-time watcher always preempts, so a longer wait was the kernel's or the hypervisor's.
inline constexpr uint64_t kSlowSwitchNs = 200'000;

// Whether the thread is still as the sample left it.
bool has_stood_still(const SampledMoment& moment, const SwitchLog::State& state);

// Reads a thread's interpreted frames, if they are provably those of its sample. For any thread.
class StillReader {
 public:
  StillReader(Interpreters& interpreters, const RecordClock& clock)
      : interpreters_(interpreters), clock_(clock), logs_(clock) {}

  // Null if the thread has moved on, or moves during the read.
  std::shared_ptr<const InterpretedStack> read(const SampledMoment& moment);

  Interpreters& interpreters() { return interpreters_; }
  const RecordClock& clock() const { return clock_; }
  SwitchLogs& logs() { return logs_; }

 private:
  Interpreters& interpreters_;
  const RecordClock& clock_;
  SwitchLogs logs_;
};

}  // namespace op
