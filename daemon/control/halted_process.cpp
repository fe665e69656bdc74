#include "daemon/control/halted_process.h"

#include <fmt/core.h>

#include "libop/base/text.h"

namespace op {
namespace {

// What follows `start` on the first line of `text` that has it; empty if none does.
std::string rest_of_line(const std::optional<std::string>& text, std::string_view start) {
  for (const std::string& line : split(text.value_or(""), '\n')) {
    if (line.starts_with(start)) return std::string(trim(line.substr(start.size())));
  }
  return {};
}

}  // namespace

std::optional<Halt> halt_of(pid_t process, const Path& root) {
  const Path directory = root / "proc" / std::to_string(process);
  const std::optional<std::string> status = try_read_file(directory / "status");
  const std::string state = rest_of_line(status, "State:");
  const std::string switches = rest_of_line(status, "voluntary_ctxt_switches:");
  if (state.starts_with('T')) {
    return Halt{fmt::format("is stopped; `kill -CONT {}` lets it go on", process), switches};
  }
  if (state.starts_with('t')) {
    return Halt{fmt::format("is held by a debugger, pid {}", rest_of_line(status, "TracerPid:")),
                switches};
  }
  const std::string group = rest_of_line(try_read_file(directory / "cgroup"), "0::/");
  const Path events = root / "sys/fs/cgroup" / Path(group).relative_path() / "cgroup.events";
  if (rest_of_line(try_read_file(events), "frozen") == "1") {
    return Halt{fmt::format("is frozen; thaw its cgroup, /{}", printable(group)), switches};
  }
  return std::nullopt;
}

}  // namespace op
