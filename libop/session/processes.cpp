#include "libop/session/processes.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <map>

#include "libop/base/text.h"

namespace op {
namespace {

// Without a command after "--", an import's target is all of perf's command line. This gives the
// option that made perf attach, if there is one.
std::string attaching_option(const RunInfo& run) {
  const std::vector<std::string> words = split(run.target, ' ');
  if (run.recorder != "opimport" || words.size() < 2 || words[1] != "record") return {};
  const auto found = std::ranges::find_if(words, [](const std::string& word) {
    return word == "-a" || word == "--all-cpus" || word == "-p" || word.starts_with("--pid");
  });
  return found == words.end() ? std::string() : *found;
}

// As operf's describe_choice() words them.
bool names_running_processes(std::string_view target) {
  return target == kWholeSystem ||
         std::ranges::any_of(std::array{"pid ", "pids ", "processes named ", "cgroup "},
                             [&](const char* start) { return target.starts_with(start); });
}

std::string target_without_arguments(const RunInfo& run) {
  if (names_running_processes(run.target)) return run.target;
  const std::string program = run.target.substr(0, run.target.find(' '));
  const std::string option = attaching_option(run);
  return option.empty() ? program : fmt::format("{} record {}", program, option);
}

std::string line_in_run(const RunInfo& run, int32_t pid) {
  const auto line = run.command_lines.find(pid);
  return line == run.command_lines.end() ? std::string() : line->second;
}

}  // namespace

bool is_service_run(const RunInfo& run) {
  return names_running_processes(run.target) || !attaching_option(run).empty();
}

std::string command_line_of(const SessionInfo& info, int32_t run, int32_t pid) {
  if (run != kMerged) {
    return run >= 1 && run <= std::ssize(info.runs) ? line_in_run(info.runs[run - 1], pid) : "";
  }
  std::string found;
  for (const RunInfo& each : info.runs) {
    std::string line = line_in_run(each, pid);
    if (line.empty()) continue;
    if (!found.empty() && found != line) return {};
    found = std::move(line);
  }
  return found;
}

void forget_command_lines(SessionInfo& info) {
  // Runs of different commands must stay different, since opdiff goes by that.
  std::map<std::string, std::map<std::string, size_t>> uses;  // by program, then by whole target
  for (RunInfo& run : info.runs) {
    const std::string program = target_without_arguments(run);
    auto& numbers = uses[program];
    const size_t number = numbers.try_emplace(run.target, numbers.size() + 1).first->second;
    run.target = number == 1 ? program : fmt::format("{} (command {})", program, number);
    run.command.clear();
    run.command_lines.clear();
  }
}

}  // namespace op
