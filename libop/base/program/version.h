#pragma once

#include <string>
#include <string_view>

namespace op {

std::string_view version();

// The line that --version prints, in the form that scripts written for OProfile read.
std::string version_line(std::string_view tool);

}  // namespace op
