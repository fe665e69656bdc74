#include "libop/session/processes.h"

#include <absl/strings/str_join.h>

namespace op {

std::string command_line_of(const SessionInfo& info, int32_t run, int32_t pid) {
  const std::string* found = nullptr;
  for (int32_t number = 1; number <= std::ssize(info.runs); ++number) {
    const CommandLines& lines = info.runs[number - 1].command_lines;
    const auto line = lines.find(pid);
    if ((run != kMerged && run != number) || line == lines.end()) continue;
    if (found != nullptr && *found != line->second) return {};
    found = &line->second;
  }
  return found != nullptr ? *found : std::string();
}

void forget_command_lines(SessionInfo& info) {
  for (RunInfo& run : info.runs) {
    const bool is_command = absl::StrJoin(run.command, " ").ends_with(run.target);
    if (is_command) run.target = run.target.substr(0, run.target.find(' '));
    run.command.clear();
    run.command_lines.clear();
  }
}

}  // namespace op
