#pragma once

#include <optional>
#include <string_view>

#include "libop/base/files/files.h"

namespace op {

// A file of LIBDIR/oprofile, such as "libjvmti_oprofile.so" or "op-find-probes": the one that was
// built or installed with this tool. Nothing if there is none.
std::optional<Path> find_own_file(std::string_view name);
// Where another of our tools is, such as "oprofiled": beside this one, whatever PATH says.
Path own_tool_path(std::string_view name);

}  // namespace op
