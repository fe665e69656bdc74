#pragma once

#include <sys/types.h>

#include <string>
#include <vector>

#include "libop/base/error.h"

namespace op {

// The running processes that the user has asked for: all that any of these lists picks.
struct ProcessChoice {
  std::vector<pid_t> pids;
  std::vector<std::string> names;  // globs
  std::vector<std::string> cgroups;
  bool with_children = false;

  bool empty() const { return pids.empty() && names.empty() && cgroups.empty(); }
};

// Each once. Throws if an item picks none, and tells of related processes that are left out.
std::vector<pid_t> find_processes(const ProcessChoice& choice, const Notify& notify);

// Those that a cgroup and the groups below it have now.
std::vector<pid_t> members_of_cgroup(const std::string& cgroup);

// "pid 42", "pids 7, 42" or "processes named nginx". is_service_run() knows how they begin.
std::string describe_choice(const ProcessChoice& choice, const std::vector<pid_t>& found);

// "nginx (42), nginx (43) and 5 more"
std::string name_processes(const std::vector<pid_t>& pids);

}  // namespace op
