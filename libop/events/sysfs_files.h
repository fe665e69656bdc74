#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "libop/base/files/files.h"

// For the directories in which sysfs and tracefs list events. What cannot be read is empty.
namespace op {

std::vector<std::string> sorted_entries(const Path& directory);
// Without the final newline.
std::string read_attribute(const Path& path);
// Whether a name that the user typed is safe to put in a path.
bool is_plain_word(std::string_view word);

}  // namespace op
