#pragma once

#include <linux/perf_event.h>
#include <sys/types.h>

#include <string>
#include <string_view>

#include "libop/base/files/unique_fd.h"

namespace op {

inline constexpr pid_t kEveryTask = -1;
inline constexpr pid_t kThisThread = 0;
inline constexpr int kAnyCpu = -1;

// perf_event_open with close-on-exec. On failure the descriptor is empty and errno says why.
UniqueFd open_event(const perf_event_attr& attr, pid_t task, int cpu, int group_fd = -1);

// Opens it for the calling thread and closes it again. Gives 0 or the errno.
int try_event(const perf_event_attr& attr);
// The same for every task of a CPU, which is the only way that some PMUs work.
int try_cpu_wide_event(const perf_event_attr& attr);
// For those who only list or check events: whether either way works.
int try_event_either_way(const perf_event_attr& attr);

// A software event that counts nothing, disabled and in user mode only.
perf_event_attr dummy_event();

// Each covers the copies that child tasks inherited.
void enable_event(int fd);
void disable_event(int fd);

// What this process is allowed, from /proc/sys/kernel and its capabilities.
struct PerfPolicy {
  bool supported = true;  // whether the kernel has perf events at all
  int paranoid = 2;
  bool privileged = false;       // CAP_PERFMON or CAP_SYS_ADMIN, outside any user namespace
  bool may_lock_memory = false;  // CAP_IPC_LOCK, likewise
  uint64_t max_sample_rate_hz = 100000;
  uint64_t max_stack_frames = 127;
  uint64_t locked_bytes_per_cpu = uint64_t{516} * 1024;

  static PerfPolicy current();

  bool allows_kernel() const { return privileged || paranoid <= 1; }
  bool allows_system_wide() const { return privileged || paranoid <= 0; }
};

// An open that failed.
struct Refusal {
  int error = 0;  // errno
  std::string_view event_name;
  perf_event_attr attr{};
  pid_t task = kThisThread;
  bool foreign_task = false;  // it belongs to another user; see is_foreign_process
};

// The cause and the fix, as a message for the user.
std::string diagnose(const Refusal& refusal, const PerfPolicy& policy = PerfPolicy::current());

// Throws the diagnosis of the open_event call that has just failed.
[[noreturn]] void fail_open(std::string_view event_name, const perf_event_attr& attr, pid_t task);

}  // namespace op
