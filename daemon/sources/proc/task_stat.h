#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace op {

struct CpuTime {
  uint64_t user_ns = 0;
  uint64_t system_ns = 0;

  uint64_t total_ns() const { return user_ns + system_ns; }
};

// What the `stat` file of a process or thread says. Its times are multiples of stat_tick_ns().
struct TaskStat {
  std::string name;
  char state = 0;
  int32_t parent = 0;
  bool is_fork_without_exec = false;
  CpuTime own;
  CpuTime reaped;            // of the children that it has waited for
  uint64_t start_ns = 0;     // by CLOCK_BOOTTIME
  uint64_t stack_start = 0;  // 0 if it is hidden
};

uint64_t stat_tick_ns();

// A first thread that has ended stays as a zombie for as long as the others run.
inline bool is_ended_state(char state) {
  return state == 'Z' || state == 'X';
}

// Nothing if there is no such task.
std::optional<TaskStat> parse_task_stat(std::string_view text);
std::optional<TaskStat> read_process_stat(int32_t pid);
std::optional<TaskStat> read_thread_stat(int32_t pid, int32_t tid);

// The number of a process or thread in its own PID namespace; `task` if that cannot be read.
int32_t inner_id_of(int32_t task);

}  // namespace op
