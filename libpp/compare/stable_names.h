#pragma once

#include <string>
#include <string_view>

namespace op {

// A mangled name without the endings that compilers give to copies and parts of a function:
// "f.isra.0.cold" gives "f".
std::string_view without_clone_suffixes(std::string_view name);

// A demangled name with "*" for each number that a compiler or a runtime counted out, and that an
// unrelated edit changes: "main::{lambda()#2}" gives "main::{lambda()#*}".
std::string without_serial_numbers(std::string_view name);

// A JIT's name without the line and column at its end: "JS:*f /a.js:10:3" gives "JS:*f /a.js".
std::string_view without_source_position(std::string_view name);

}  // namespace op
