#pragma once

#include <map>
#include <string>
#include <string_view>

namespace op {

// The variables that a shell would set on reading `text`, but nothing is expanded or run, and lines
// that start with a command are passed over. Throws on a quotation that cannot be read.
std::map<std::string, std::string> read_shell_assignments(std::string_view text);

// `value` as one word, which a shell and the function above both read back.
std::string shell_quoted(const std::string& value);

}  // namespace op
