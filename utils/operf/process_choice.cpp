#include "utils/operf/process_choice.h"

#include <absl/strings/str_join.h>
#include <fnmatch.h>
#include <unistd.h>

#include <algorithm>
#include <limits>
#include <set>

#include "libop/base/files/files.h"
#include "libop/base/text.h"
#include "libop/perf/tasks.h"

namespace op {
namespace {

std::string read_proc(pid_t pid, std::string_view file) {
  return try_read_file(fmt::format("/proc/{}/{}", pid, file)).value_or("");
}

std::string short_name_of(pid_t pid) {
  return std::string(trim(read_proc(pid, "comm")));
}

// The kernel's name for a process has only 15 characters, and a thread may have changed it.
bool has_name(pid_t pid, const std::string& glob) {
  std::error_code error;
  const Path program = std::filesystem::read_symlink(fmt::format("/proc/{}/exe", pid), error);
  const std::string first_word = read_proc(pid, "cmdline").c_str();
  const std::string names[] = {short_name_of(pid), program.filename(), Path(first_word).filename()};
  return std::ranges::any_of(names, [&](const std::string& name) {
    return !name.empty() && fnmatch(glob.c_str(), name.c_str(), 0) == 0;
  });
}

// Each line is HIERARCHY:CONTROLLERS:PATH. A name that is not absolute may be anywhere in the path.
bool is_in_cgroup(pid_t pid, const std::string& cgroup) {
  const std::string wanted = (Path("/") / cgroup / "").lexically_normal();
  return std::ranges::any_of(split(read_proc(pid, "cgroup"), '\n'), [&](const std::string& line) {
    const std::string path = line.substr(line.find(':', line.find(':') + 1) + 1) + '/';
    return cgroup.starts_with('/') ? path.starts_with(wanted)
                                   : path.find(wanted) != std::string::npos;
  });
}

void add_listed_members(const Path& directory, std::vector<pid_t>& members) {
  const std::string list = try_read_file(directory / "cgroup.procs").value_or("");
  for (const std::string& line : split(list, '\n')) {
    // A process in another PID namespace is listed as 0.
    if (const pid_t pid = parse_number<pid_t>(line).value_or(0); pid > 0) members.push_back(pid);
  }
  std::error_code error;
  for (const auto& entry : std::filesystem::directory_iterator(directory, error)) {
    if (entry.is_directory(error) && !entry.is_symlink(error)) add_listed_members(entry, members);
  }
}

// Asking for one by its number is left to the kernel to refuse. Of a group, the rest still serve.
void drop_foreign(std::vector<pid_t>& pids, const Notify& notify) {
  std::erase_if(pids, [](pid_t pid) { return pid == getpid() || !is_running(pid); });
  if (geteuid() == 0) return;
  std::vector<pid_t> own;
  std::vector<pid_t> foreign;
  for (const pid_t pid : pids) (is_foreign_process(pid) ? foreign : own).push_back(pid);
  if (foreign.empty()) return;
  notify(fmt::format("Only root may profile these, so they are left out: {}",
                     name_processes(foreign)));
  pids = std::move(own);
}

}  // namespace

std::vector<pid_t> members_of_cgroup(const std::string& cgroup) {
  std::vector<pid_t> members;
  if (open_regular(Path(cgroup) / "cgroup.procs")) {
    add_listed_members(cgroup, members);
  } else {
    members = list_processes();
    std::erase_if(members, [&](pid_t pid) { return !is_in_cgroup(pid, cgroup); });
  }
  return members;
}

std::vector<pid_t> find_processes(const ProcessChoice& choice, const Notify& notify) {
  std::set<pid_t> found;
  for (const pid_t pid : choice.pids) {
    const std::optional<pid_t> process = process_of(pid);
    if (!process) fail("there is no process {}", pid);
    found.insert(*process);
  }
  for (const std::string& glob : choice.names) {
    std::vector<pid_t> named = list_processes();
    std::erase_if(named, [&](pid_t pid) { return !has_name(pid, glob); });
    drop_foreign(named, notify);
    if (named.empty()) {
      fail("no process that you may profile is named '{}'; 'ps -e' lists the names",
           printable(glob));
    }
    found.insert(named.begin(), named.end());
  }
  for (const std::string& cgroup : choice.cgroups) {
    std::vector<pid_t> members = members_of_cgroup(cgroup);
    drop_foreign(members, notify);
    if (members.empty()) {
      fail(
          "no process that you may profile is in the cgroup '{}'; /proc/PID/cgroup names a "
          "process's own",
          printable(cgroup));
    }
    found.insert(members.begin(), members.end());
  }

  std::vector<pid_t> processes(found.begin(), found.end());
  std::vector<pid_t> children = descendants_of(processes, std::numeric_limits<size_t>::max());
  if (choice.with_children) {
    drop_foreign(children, notify);
    processes.insert(processes.end(), children.begin(), children.end());
  } else if (!children.empty()) {
    notify(fmt::format("Children that are already running are not recorded without --children: {}",
                       name_processes(children)));
  }
  return processes;
}

std::string describe_choice(const ProcessChoice& choice, const std::vector<pid_t>& found) {
  if (found.size() == 1 && !choice.pids.empty()) return fmt::format("pid {}", found.front());
  std::vector<std::string> parts;
  if (!choice.pids.empty()) {
    parts.push_back((choice.pids.size() == 1 ? "pid " : "pids ") +
                    absl::StrJoin(choice.pids, ", "));
  }
  for (const std::string& glob : choice.names) parts.push_back("processes named " + glob);
  for (const std::string& cgroup : choice.cgroups) parts.push_back("cgroup " + cgroup);
  return absl::StrJoin(parts, " and ") + (choice.with_children ? ", with children" : "");
}

std::string name_processes(const std::vector<pid_t>& pids) {
  constexpr size_t kMostNamed = 3;
  std::vector<std::string> names;
  for (size_t i = 0; i < std::min(pids.size(), kMostNamed); ++i) {
    names.push_back(fmt::format("{} ({})", printable(short_name_of(pids[i])), pids[i]));
  }
  const size_t more = pids.size() - names.size();
  return absl::StrJoin(names, ", ") + (more != 0 ? fmt::format(" and {} more", more) : "");
}

}  // namespace op
