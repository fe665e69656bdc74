#include "libop/events/sysfs_files.h"

#include <absl/strings/ascii.h>

#include <algorithm>

#include "libop/base/text.h"

namespace op {

std::vector<std::string> sorted_entries(const Path& directory) {
  std::vector<std::string> names;
  std::error_code error;
  for (std::filesystem::directory_iterator entry(directory, error), end; !error && entry != end;
       entry.increment(error)) {
    names.push_back(entry->path().filename());
  }
  std::sort(names.begin(), names.end());
  return names;
}

std::string read_attribute(const Path& path) {
  return std::string(trim(try_read_file(path).value_or("")));
}

bool is_plain_word(std::string_view word) {
  return !word.empty() && std::all_of(word.begin(), word.end(), [](char c) {
    return absl::ascii_isalnum(c) || c == '_' || c == '-';
  });
}

}  // namespace op
