#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string_view>
#include <vector>

#include "libop/base/files/unique_fd.h"

// What /proc/PID/task/TID tells of a sleeping thread. Reading it stops and wakes nothing.
namespace op {

// From `syscall`.
struct SleeperCall {
  static constexpr int64_t kNone = -1;  // it entered the kernel by a fault or an interrupt

  int64_t number = kNone;
  std::array<uint64_t, 6> arguments{};
  uint64_t stack_pointer = 0;
  uint64_t pc = 0;  // 0 for a thread with no user side

  // Its numbers for system calls are then not ours.
  bool is_32_bit() const { return sizeof(void*) == 8 && (stack_pointer | pc) >> 32 == 0; }
};
// Nothing for a thread that is running, or is about to.
std::optional<SleeperCall> parse_sleeper_call(std::string_view text);

// The letter in `stat`, such as 'D'; 0 if there is none.
char parse_task_state(std::string_view text);

// The scheduler's own totals for a thread, from `schedstat`.
struct SchedulerTimes {
  uint64_t cpu_ns = 0;    // while it runs, this is up to a timer interrupt old
  uint64_t delay_ns = 0;  // spent waiting for a CPU
};
// Nothing if the kernel keeps no count.
std::optional<SchedulerTimes> parse_scheduler_times(std::string_view text);

// A line of `stack`, or all of `wchan`. They give no addresses.
struct KernelCaller {
  std::string_view function;
  uint64_t offset = 0;
  uint64_t function_size = 0;  // 0 if it is not known
};
std::vector<KernelCaller> parse_kernel_stack(std::string_view text);

// Those files of one thread.
class TaskFiles {
 public:
  enum File : uint8_t { syscall, stat, schedstat, wchan, stack, kFileCount };

  TaskFiles(int32_t pid, int32_t tid) : pid_(pid), tid_(tid) {}

  int32_t pid() const { return pid_; }
  int32_t tid() const { return tid_; }

  // The text, in `buffer`. Nothing, with errno set, on failure.
  std::optional<std::string_view> read(File file, std::vector<char>& buffer);
  // Opening costs more than reading, so the files of a busy thread are best kept open.
  void keep_open(bool keep);
  bool is_kept_open() const { return is_kept_open_; }

 private:
  int32_t pid_;
  int32_t tid_;
  bool is_kept_open_ = false;
  std::array<UniqueFd, kFileCount> files_;
};

}  // namespace op
