#include "daemon/record/frame_chain.h"

#include <absl/strings/str_split.h>
#include <fmt/core.h>
#include <sys/stat.h>

#include <cstdlib>
#include <set>

#include "daemon/runtimes/runtimes.h"
#include "libop/base/text.h"
#include "libop/perf/tasks.h"

namespace op {
namespace {

// A wrapper such as env, timeout or `sh -c` names its program early, and a linker has thousands.
constexpr size_t kMostCommandWords = 32;

// Looks into each file once, however many processes run it.
class ProgramSearch {
 public:
  // False if it is no program.
  bool try_file(const Path& path) {
    struct stat status {};
    if (stat(path.c_str(), &status) != 0 || !S_ISREG(status.st_mode) ||
        (status.st_mode & (S_IXUSR | S_IXGRP | S_IXOTH)) == 0) {
      return false;
    }
    if (!found_ && seen_.emplace(status.st_dev, status.st_ino).second)
      found_ = changes_stacks(path);
    return true;
  }

  void try_word(std::string_view word) {
    if (word.find('/') != std::string_view::npos) {
      try_file(word);
    } else if (!word.starts_with('-')) {
      for (const std::string& directory : search_path_) {
        if (try_file(Path(directory) / word)) return;
      }
    }
  }

  bool found() const { return found_; }

 private:
  static std::vector<std::string> read_search_path() {
    const char* variable = std::getenv("PATH");
    return split(variable != nullptr ? variable : "", ':');
  }

  std::vector<std::string> search_path_ = read_search_path();
  std::set<std::pair<dev_t, ino_t>> seen_;
  bool found_ = false;
};

}  // namespace

bool needs_frame_chain(const RecorderSettings& settings, const std::vector<std::string>& command) {
  if (settings.unwind != UnwindMethod::dwarf) return false;
  ProgramSearch search;
  size_t words = 0;
  for (const std::string& argument : command) {
    for (const auto word :
         absl::StrSplit(argument, absl::ByAnyChar(" \n;&|()"), absl::SkipEmpty())) {
      if (++words <= kMostCommandWords) search.try_word({word.data(), word.size()});
    }
  }
  for (const std::string& image : settings.image_filter) search.try_file(image);
  if (settings.scope == Scope::process) {
    for (const pid_t pid : settings.pids) search.try_file(fmt::format("/proc/{}/exe", pid));
  }
  if (settings.scope == Scope::system && settings.image_filter.empty()) {
    for (const pid_t pid : list_processes()) {
      if (search.found()) break;
      search.try_file(fmt::format("/proc/{}/exe", pid));
    }
  }
  return search.found();
}

}  // namespace op
