#include "libop/base/program/process_limits.h"

#include <sched.h>
#include <sys/resource.h>

namespace op {

void raise_descriptor_limit() {
  rlimit limit{};
  getrlimit(RLIMIT_NOFILE, &limit);
  limit.rlim_cur = limit.rlim_max;
  setrlimit(RLIMIT_NOFILE, &limit);
}

void raise_thread_priority() {
  // On Linux these calls are about the calling thread alone.
  if (getpriority(PRIO_PROCESS, 0) != 0 || sched_getscheduler(0) != SCHED_OTHER) return;
  const sched_param parameters{};
  if (setpriority(PRIO_PROCESS, 0, PRIO_MIN) == 0) {
    sched_setscheduler(0, SCHED_OTHER | SCHED_RESET_ON_FORK, &parameters);
  }
}

}  // namespace op
