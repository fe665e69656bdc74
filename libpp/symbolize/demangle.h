#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "libpp/symbolize/languages/language.h"

namespace op {

// `smart` also shortens standard library types: it drops default template arguments and inline
// namespaces, so that a string is std::string. `brief`, which users call "short", keeps only the
// scopes and the function's own name.
enum class Demangling { none, normal, smart, brief };

std::optional<Demangling> parse_demangling(std::string_view word);

// C++, Rust and D, whose names say what they are, and `language`. Any other name comes back as it
// is, and so does a suffix such as "@plt".
std::string demangle(std::string_view name, Demangling style = Demangling::normal,
                     Language language = Language::unknown);

}  // namespace op
