#include "pe_counting/counted_tasks.h"

#include <unistd.h>

#include <algorithm>
#include <map>
#include <set>

#include "libop/base/error.h"
#include "libop/base/files/files.h"
#include "libop/base/text.h"
#include "libop/perf/tasks.h"

namespace op {
namespace {

struct TaskState {
  bool alive = false;
  pid_t parent = 0;
};

TaskState task_state(pid_t task) {
  // "PID (NAME) STATE PARENT ...", where the name may hold anything.
  const std::string stat = try_read_file(fmt::format("/proc/{0}/task/{0}/stat", task)).value_or("");
  const std::vector<std::string> fields = split(stat.substr(stat.rfind(')') + 1), ' ');
  if (fields.size() < 2) return {};
  return {fields[0] != "Z" && fields[0] != "X", parse_number<pid_t>(fields[1]).value_or(0)};
}

std::set<pid_t> with_descendants(const std::vector<int>& roots) {
  std::multimap<pid_t, pid_t> children;
  for (const pid_t process : list_processes())
    children.emplace(task_state(process).parent, process);
  std::set<pid_t> found;
  std::vector<pid_t> pending = roots;
  while (!pending.empty()) {
    const pid_t process = pending.back();
    pending.pop_back();
    if (!found.insert(process).second) continue;
    const auto [first, last] = children.equal_range(process);
    for (auto child = first; child != last; ++child) {
      // As with a child born later, a setuid one is out of an ordinary user's reach.
      const bool is_reachable = geteuid() == 0 || !is_foreign_process(child->second);
      if (child->second != getpid() && is_reachable) pending.push_back(child->second);
    }
  }
  return found;
}

}  // namespace

void require_tasks_exist(const CountTarget& target) {
  if (target.is_cpu_wide()) return;
  const bool is_process = target.mode == CountMode::processes;
  for (const int id : target.ids) {
    const auto process = process_of(id);
    if (!process) fail("there is no {} {}", is_process ? "process" : "thread", id);
    if (is_process && *process != id) {
      fail("{} is a thread of process {}; count it alone with --thread-list", id, *process);
    }
  }
}

std::vector<pid_t> counted_tasks(const CountTarget& target) {
  if (target.is_cpu_wide()) return {};
  std::set<pid_t> tasks(target.ids.begin(), target.ids.end());
  if (target.mode == CountMode::processes) {
    for (const pid_t process : with_descendants(target.ids)) {
      for (const pid_t thread : list_threads(process)) tasks.insert(thread);
    }
  }
  return {tasks.begin(), tasks.end()};
}

bool listed_tasks_ended(const CountTarget& target) {
  if (target.is_cpu_wide()) return false;
  return std::none_of(target.ids.begin(), target.ids.end(), [&](int id) {
    // A process outlives its main thread.
    const auto threads = target.mode == CountMode::processes ? list_threads(id) : std::vector{id};
    return std::any_of(threads.begin(), threads.end(),
                       [](pid_t thread) { return task_state(thread).alive; });
  });
}

}  // namespace op
