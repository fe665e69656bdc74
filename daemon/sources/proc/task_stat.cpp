#include "daemon/sources/proc/task_stat.h"

#include <fmt/core.h>
#include <unistd.h>

#include <array>

#include "daemon/sources/proc/words.h"
#include "libop/base/clock.h"
#include "libop/base/files/files.h"
#include "libop/base/text.h"
#include "libop/perf/tasks.h"

namespace op {

uint64_t stat_tick_ns() {
  return kSecondNs / static_cast<uint64_t>(sysconf(_SC_CLK_TCK));
}

// "TID (NAME) STATE ...", where the name may hold anything.
std::optional<TaskStat> parse_task_stat(std::string_view text) {
  constexpr uint64_t kForkedWithoutExec = 0x40;
  const size_t open = text.find('(');
  const size_t close = text.rfind(')');
  if (close == std::string_view::npos || open > close) return std::nullopt;
  std::string_view rest = text.substr(close + 1);
  const std::string_view state = take_word(rest);
  if (state.empty()) return std::nullopt;

  std::array<uint64_t, 29> field{};  // by the numbers that proc(5) gives them
  for (size_t number = 4; number < field.size(); ++number) {
    field[number] = parse_number(take_word(rest)).value_or(0);
  }
  const uint64_t tick_ns = stat_tick_ns();
  return TaskStat{.name = std::string(text.substr(open + 1, close - open - 1)),
                  .state = state.front(),
                  .parent = static_cast<int32_t>(field[4]),
                  .is_fork_without_exec = (field[9] & kForkedWithoutExec) != 0,
                  .own = {field[14] * tick_ns, field[15] * tick_ns},
                  .reaped = {field[16] * tick_ns, field[17] * tick_ns},
                  .start_ns = field[22] * tick_ns,
                  .stack_start = field[28]};
}

std::optional<TaskStat> read_process_stat(int32_t pid) {
  return parse_task_stat(try_read_file(fmt::format("/proc/{}/stat", pid)).value_or(""));
}

std::optional<TaskStat> read_thread_stat(int32_t pid, int32_t tid) {
  return parse_task_stat(
      try_read_file(fmt::format("/proc/{}/task/{}/stat", pid, tid)).value_or(""));
}

int32_t inner_id_of(int32_t task) {
  const std::string ids = status_field(task, "NSpid");
  return parse_number<int32_t>(ids.substr(ids.rfind('\t') + 1)).value_or(task);
}

}  // namespace op
