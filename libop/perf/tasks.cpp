#include "libop/perf/tasks.h"

#include <dirent.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/syscall.h>

#include <algorithm>
#include <numeric>
#include <set>

#include "libop/base/error.h"
#include "libop/base/files/files.h"
#include "libop/base/handle.h"
#include "libop/base/program/process_limits.h"
#include "libop/base/text.h"

namespace op {
namespace {

std::vector<int> numbered_entries(const std::string& path) {
  std::vector<int> numbers;
  const Handle<DIR, closedir> directory(opendir(path.c_str()));
  if (!directory) return numbers;
  while (const dirent* entry = readdir(directory.get())) {
    if (const auto number = parse_number<int>(entry->d_name)) numbers.push_back(*number);
  }
  std::sort(numbers.begin(), numbers.end());
  return numbers;
}

}  // namespace

std::vector<int> online_cpus() {
  if (const auto text = try_read_file("/sys/devices/system/cpu/online")) {
    if (auto cpus = parse_range_list(trim(*text)); cpus && !cpus->empty()) return *cpus;
  }
  std::vector<int> cpus(std::max(1L, sysconf(_SC_NPROCESSORS_ONLN)));
  std::iota(cpus.begin(), cpus.end(), 0);
  return cpus;
}

std::vector<pid_t> list_processes() {
  return numbered_entries("/proc");
}

std::vector<pid_t> list_threads(pid_t process) {
  return numbered_entries(fmt::format("/proc/{}/task", process));
}

std::vector<pid_t> list_threads(const std::vector<pid_t>& processes) {
  std::vector<pid_t> threads;
  for (const pid_t process : processes) {
    std::ranges::copy(list_threads(process), std::back_inserter(threads));
  }
  return threads;
}

std::vector<pid_t> descendants_of(const std::vector<pid_t>& processes, size_t most) {
  std::vector<pid_t> family = processes;
  std::set<pid_t> seen(processes.begin(), processes.end());
  seen.insert(getpid());
  for (size_t next = 0; next < family.size() && family.size() - processes.size() < most; ++next) {
    const pid_t parent = family[next];
    for (const pid_t thread : list_threads(parent)) {
      const auto text = try_read_file(fmt::format("/proc/{}/task/{}/children", parent, thread));
      for (const std::string& word : split(text.value_or(""), ' ')) {
        const auto child = parse_number<pid_t>(word);
        if (child && seen.insert(*child).second) family.push_back(*child);
      }
    }
  }
  family.erase(family.begin(), family.begin() + std::ssize(processes));
  family.resize(std::min(family.size(), most));
  return family;
}

std::string status_field(pid_t task, std::string_view name) {
  const std::string status = try_read_file(fmt::format("/proc/{}/status", task)).value_or("");
  const std::string heading = fmt::format("\n{}:\t", name);
  const size_t field = status.find(heading);
  if (field == std::string::npos) return {};
  const size_t start = field + heading.size();
  return status.substr(start, status.find('\n', start) - start);
}

std::optional<pid_t> process_of(pid_t thread) {
  return parse_number<pid_t>(status_field(thread, "Tgid"));
}

bool is_running(pid_t process) {
  const std::string state = status_field(process, "State");
  return !state.empty() && (!state.starts_with('Z') || list_threads(process).size() > 1);
}

std::optional<uid_t> user_of(pid_t process) {
  const std::string users = status_field(process, "Uid");
  return parse_number<uid_t>(users.substr(0, users.find('\t')));
}

bool is_foreign_process(pid_t process) {
  // The directory keeps its owner when the process is not dumpable; the files in it do not.
  struct stat status {};
  return stat(fmt::format("/proc/{}/status", process).c_str(), &status) == 0 &&
         status.st_uid != geteuid();
}

UniqueFd watch_process(pid_t process) {
  return UniqueFd(static_cast<int>(syscall(SYS_pidfd_open, process, 0)));
}

size_t descriptor_limit() {
  rlimit limit{};
  getrlimit(RLIMIT_NOFILE, &limit);
  return limit.rlim_cur;
}

void reserve_descriptors(size_t needed) {
  constexpr size_t kSpare = 32;
  raise_descriptor_limit();
  const size_t total = numbered_entries("/proc/self/fd").size() + needed + kSpare;
  if (total > descriptor_limit()) {
    fail(
        "this needs {0} open files, as each event takes one per thread and CPU, but the limit "
        "(RLIMIT_NOFILE) is {1}. Raise it with `ulimit -n {0}`, which may need root",
        total, descriptor_limit());
  }
}

}  // namespace op
