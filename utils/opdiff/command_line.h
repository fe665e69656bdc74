#pragma once

#include <optional>

#include "libpp/output/changes/diff_formats.h"

namespace op {

// Nothing if --help, --usage or --version was answered instead.
std::optional<DiffRequest> parse_diff_command(const Arguments& arguments);

}  // namespace op
