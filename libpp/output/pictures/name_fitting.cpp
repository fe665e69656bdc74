#include "libpp/output/pictures/name_fitting.h"

#include <absl/strings/ascii.h>

#include <algorithm>
#include <array>

#include "libpp/report/wording.h"

namespace op {
namespace {

bool starts_character(char byte) {
  return (byte & 0xc0) != 0x80;
}

// Whether what follows a "::" or a dot says too little by itself.
bool needs_its_scope(std::string_view rest) {
  constexpr auto kNameless = std::to_array<std::string_view>(
      {"{", "<", "operator()", "part.", "isra.", "constprop.", "lto_priv.", "llvm.", "func1"});
  return rest.empty() || rest == "cold" || absl::ascii_isdigit(rest[0]) ||
         std::ranges::any_of(kNameless, [&](auto start) { return rest.starts_with(start); });
}

}  // namespace

std::string_view scope_of_name(std::string_view name) {
  // In C++ and Rust a dot starts a suffix, and elsewhere a space starts the name of a file.
  const bool has_colons = name.find("::") != name.npos;
  const std::string_view separator = has_colons ? "::" : ".";
  const size_t last = name.rfind(separator);
  if (last == name.npos) return {};
  size_t end = 0;
  int depth = 0;
  for (size_t i = 0; i <= last; ++i) {
    const char c = name[i];
    if (c == '<' || c == '(' || c == '[' || c == '{') ++depth;
    if (c == '>' || c == ')' || c == ']' || c == '}') --depth;
    if (depth != 0) continue;
    const std::string_view rest = name.substr(i);
    if (has_colons ? i == end && rest.starts_with("operator") : c == ' ') break;
    if (rest.starts_with(separator) && !needs_its_scope(rest.substr(separator.size()))) {
      end = i + separator.size();
    }
  }
  return name.substr(0, end);
}

std::string fit_name(std::string_view name, size_t room) {
  const auto letters = [](std::string_view text) {
    return static_cast<size_t>(std::ranges::count_if(text, starts_character));
  };
  if (letters(name) <= room) return std::string(name);
  const std::string_view own = name.substr(scope_of_name(name).size());
  if (letters(own) >= room) return abbreviate(own, room);
  size_t start = name.size();
  for (size_t kept = 1; kept < room;) kept += starts_character(name[--start]) ? 1 : 0;
  const auto starts_a_scope = [&] {
    return (name[start - 1] == ':' || name[start - 1] == '.') && name[start] != ':';
  };
  while (start < name.size() - own.size() && !starts_a_scope()) ++start;
  return "…" + std::string(name.substr(start));
}

size_t utf16_length(std::string_view text) {
  const auto needs_two_units = [](char byte) { return (byte & 0xf8) == 0xf0; };
  return std::ranges::count_if(text, starts_character) +
         std::ranges::count_if(text, needs_two_units);
}

}  // namespace op
