#pragma once

#include <sys/types.h>

#include <cstddef>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "libop/base/files/unique_fd.h"

namespace op {

std::vector<int> online_cpus();

// Both are in ascending order. A process that has gone has no threads.
std::vector<pid_t> list_processes();
std::vector<pid_t> list_threads(pid_t process);
std::vector<pid_t> list_threads(const std::vector<pid_t>& processes);  // those of each in turn

// The first `most` descendants of the processes, parents before their children. The processes
// themselves are not among them, and nor is the caller.
std::vector<pid_t> descendants_of(const std::vector<pid_t>& processes, size_t most);

// The rest of a line of /proc/TASK/status, such as "Uid"; empty if there is none.
std::string status_field(pid_t task, std::string_view name);

// The process that a thread belongs to; nothing if there is no such thread.
std::optional<pid_t> process_of(pid_t thread);

// False once it has ended, even if nobody has waited for it.
bool is_running(pid_t process);

// Its real user; nothing if there is no such process.
std::optional<uid_t> user_of(pid_t process);

// Whether it is another user's, or setuid.
bool is_foreign_process(pid_t process);

// Polls readable once every thread of the process has ended. Empty before Linux 5.3.
UniqueFd watch_process(pid_t process);

// The soft limit on open files.
size_t descriptor_limit();

// Raises that limit as far as it goes. Throws, naming both numbers, if `needed` more descriptors
// would still not fit. Make a HeldChild first, so that the command keeps the user's own limit.
void reserve_descriptors(size_t needed);

}  // namespace op
