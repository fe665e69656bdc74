#pragma once

#include <optional>
#include <string_view>

#include "libop/base/files/files.h"

namespace op {

// One of our libraries that run inside other programs, such as "libjvmti_oprofile.so": the one that
// was built or installed with this tool. Nothing if there is none.
std::optional<Path> find_own_library(std::string_view name);

}  // namespace op
