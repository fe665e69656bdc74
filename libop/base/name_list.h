#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace op {

// Adds those of a list as -i takes it. Commas inside a demangled name, as in "f(int, long)", do not
// part the list.
void append_symbol_names(std::string_view list, std::vector<std::string>& names);

}  // namespace op
