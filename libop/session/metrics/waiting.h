#pragma once

#include <cstdint>

#include "libop/session/dimension.h"
#include "libop/session/metric.h"

// The words of a wall-clock profile, which its source stores and reports read.
namespace op {

inline constexpr char kWallClockEvent[] = "WALL_CLOCK";
inline constexpr char kWallTime[] = "wall";  // its Metric::quantity

namespace dimension {
inline constexpr char kState[] = "state";
inline constexpr char kWait[] = "wait";  // only when blocked
// Only for a wait on a futex.
inline constexpr char kLock[] = "lock";  // a global variable's name, else "#" and a number
inline constexpr char kLockKind[] = "lock-kind";
inline constexpr char kHolder[] = "holder";  // the thread that owned a pthread mutex, a number
}  // namespace dimension

namespace thread_state {
inline constexpr char kRunning[] = "running";
inline constexpr char kRunnable[] = "runnable";  // waiting for a CPU
inline constexpr char kBlocked[] = "blocked";
}  // namespace thread_state

namespace wait_reason {
inline constexpr char kLock[] = "lock";
inline constexpr char kGil[] = "gil";  // Python's global interpreter lock
inline constexpr char kSleep[] = "sleep";
inline constexpr char kDisk[] = "disk";
inline constexpr char kNetwork[] = "network";
inline constexpr char kPipe[] = "pipe";
inline constexpr char kChild[] = "child";
inline constexpr char kPoll[] = "poll";
inline constexpr char kPageFault[] = "page-fault";
inline constexpr char kStopped[] = "stopped";
inline constexpr char kOther[] = "other";
}  // namespace wait_reason

namespace lock_kind {
inline constexpr char kMutex[] = "mutex";
inline constexpr char kReadWrite[] = "rwlock";
inline constexpr char kCondition[] = "condition";
inline constexpr char kJoin[] = "join";
inline constexpr char kSemaphore[] = "semaphore";
inline constexpr char kBarrier[] = "barrier";
inline constexpr char kOnce[] = "once";
inline constexpr char kFutex[] = "futex";  // not known; reports then go by the stack
}  // namespace lock_kind

// Its weight is time. `period_ns` is that of the samples of running threads.
inline Metric wall_clock_metric(uint64_t period_ns) {
  return {.name = kWallClockEvent,
          .description = "elapsed time of each thread, running or waiting",
          .count = period_ns,
          .unit = Unit::nanoseconds,
          .quantity = kWallTime};
}

inline bool is_wall_clock(const Metric& metric) {
  return metric.quantity == kWallTime;
}

inline Dimensions waiting_dimensions() {
  return {{.tag = dimension::kState, .title = "state"},
          {.tag = dimension::kWait, .title = "wait"},
          {.tag = dimension::kLock, .title = "lock"},
          {.tag = dimension::kLockKind, .title = "lock kind"},
          {.tag = dimension::kHolder, .title = "lock holder"}};
}

}  // namespace op
