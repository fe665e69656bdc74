#include "daemon/sources/threads.h"

#include <sched.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <csignal>
#include <cstdint>
#include <vector>

namespace op {
namespace {

class AllSignalsBlocked {
 public:
  AllSignalsBlocked() {
    sigset_t all;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before_);
  }
  AllSignalsBlocked(const AllSignalsBlocked&) = delete;
  AllSignalsBlocked& operator=(const AllSignalsBlocked&) = delete;
  ~AllSignalsBlocked() { pthread_sigmask(SIG_SETMASK, &before_, nullptr); }

 private:
  sigset_t before_{};
};

// The first version of the kernel's sched_attr, whose header clashes with the C library's.
struct SchedulingAttributes {
  uint32_t size = sizeof(SchedulingAttributes);
  uint32_t policy = SCHED_OTHER;
  uint64_t flags = 0;
  int32_t nice = 0;
  uint32_t priority = 0;
  uint64_t turn_ns = 0;
  uint64_t deadline_ns = 0;
  uint64_t period_ns = 0;
};

}  // namespace

std::thread start_quiet_thread(std::function<void()> work) {
  const AllSignalsBlocked blocked;  // a thread starts with its maker's mask
  return std::thread(std::move(work));
}

void move_to_cpu(int cpu) {
  std::vector<unsigned long> mask(cpu / 64 + 1);
  mask.back() = 1UL << cpu % 64;
  sched_setaffinity(0, mask.size() * sizeof(mask[0]), reinterpret_cast<cpu_set_t*>(mask.data()));
}

void ask_for_prompt_turns() {
  constexpr uint64_t kResetOnFork = 1;
  constexpr uint64_t kTurnNs = 300'000;
  SchedulingAttributes attributes;
  if (syscall(SYS_sched_getattr, 0, &attributes, sizeof(attributes), 0) != 0) return;
  if (attributes.policy != SCHED_OTHER) return;
  attributes.flags = kResetOnFork;
  attributes.turn_ns = kTurnNs;
  syscall(SYS_sched_setattr, 0, &attributes, 0);
}

bool come_first_on_waking() {
  constexpr uint64_t kTurnNs = 250'000;  // enough to read a stack of many new Python functions
  const sched_param lowest{.sched_priority = 1};
  if (sched_setscheduler(0, SCHED_FIFO, &lowest) == 0) return true;
  SchedulingAttributes attributes{.nice = getpriority(PRIO_PROCESS, 0), .turn_ns = kTurnNs};
  syscall(SYS_sched_setattr, 0, &attributes, 0);
  return false;
}

}  // namespace op
