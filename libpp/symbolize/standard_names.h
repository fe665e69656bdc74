#pragma once

#include <string>
#include <string_view>

namespace op {

// Rewrites the standard library's types in a demangled name as a programmer would write them.
std::string shorten_standard_names(std::string_view name);

}  // namespace op
