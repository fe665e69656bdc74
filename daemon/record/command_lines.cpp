#include "daemon/record/command_lines.h"

#include <fmt/core.h>

#include <algorithm>

#include "libop/base/files/files.h"
#include "libop/perf/tasks.h"

namespace op {
namespace {

constexpr size_t kLongestCommandLine = 4096;
// Every flush writes them all again, and every report reads them.
constexpr size_t kMostCommandLineBytes = 4 << 20;

}  // namespace

void CommandLineKeeper::note_sampled(int32_t pid) {
  // Two processes that had one number cannot be told apart in a report, so neither gets a name.
  std::string line = ended_.contains(pid) || bytes_ > kMostCommandLineBytes ? "" : read(pid);
  if (sampled_.insert(pid).second && line.empty()) return;
  bytes_ += line.size();
  const std::lock_guard lock(mutex_);
  news_[pid] = std::move(line);
}

void CommandLineKeeper::note_exit(int32_t pid) {
  if (sampled_.contains(pid)) ended_.insert(pid);
}

void CommandLineKeeper::move_into(CommandLines& lines) {
  const std::lock_guard lock(mutex_);
  for (auto& [pid, line] : std::exchange(news_, {})) {
    if (line.empty()) {
      lines.erase(pid);
    } else {
      lines[pid] = std::move(line);
    }
  }
}

std::string CommandLineKeeper::read(int32_t pid) const {
  if (users_ && std::ranges::count(*users_, user_of(pid)) == 0) return {};
  const UniqueFd file(open(fmt::format("/proc/{}/cmdline", pid).c_str(), O_RDONLY | O_CLOEXEC));
  std::string line = read_at(file.get(), 0, kLongestCommandLine);
  const bool is_cut = line.size() == kLongestCommandLine && line.back() != '\0';
  std::ranges::replace(line, '\0', ' ');
  line.erase(line.find_last_not_of(' ') + 1);
  return is_cut ? line + "..." : line;
}

}  // namespace op
