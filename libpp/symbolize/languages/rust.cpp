// libiberty reads these too, but stops at the first escape of a character outside ASCII.
#include <algorithm>
#include <array>
#include <vector>

#include "libop/base/text.h"
#include "libpp/symbolize/languages/decoders.h"
#include "libpp/symbolize/languages/spelling.h"

namespace op {
namespace {

struct RustEscape {
  std::string_view code;
  char meaning;
};
constexpr auto kRustEscapes = std::to_array<RustEscape>({{"SP", '@'},
                                                         {"BP", '*'},
                                                         {"RF", '&'},
                                                         {"LT", '<'},
                                                         {"GT", '>'},
                                                         {"LP", '('},
                                                         {"RP", ')'},
                                                         {"C", ','}});

bool append_rust_escape(std::string& text, std::string_view code) {
  const auto* known = std::ranges::find(kRustEscapes, code, &RustEscape::code);
  if (known == kRustEscapes.end()) {
    return code.starts_with('u') && append_character(text, code.substr(1));
  }
  text += known->meaning;
  return true;
}

bool append_rust_part(std::string& text, std::string_view part) {
  if (part.starts_with("_$")) part.remove_prefix(1);
  while (!part.empty()) {
    size_t length = 1;
    if (part.starts_with("..")) {
      text += "::";
      length = 2;
    } else if (part.starts_with('$')) {
      const size_t end = part.find('$', 1);
      if (end == part.npos || !append_rust_escape(text, part.substr(1, end - 1))) return false;
      length = end + 1;
    } else {
      text += part.front();
    }
    part.remove_prefix(length);
  }
  return true;
}

bool is_rust_hash(std::string_view part) {
  return part.size() == 17 && part.front() == 'h' && parse_number(part.substr(1), 16);
}

}  // namespace

std::optional<std::string> decode_legacy_rust(std::string_view symbol) {
  if (!symbol.starts_with("_ZN") || symbol.find("17h") == symbol.npos) return std::nullopt;
  symbol.remove_prefix(3);
  std::vector<std::string_view> parts;
  while (!symbol.starts_with('E')) {
    const std::string_view digits = symbol.substr(0, symbol.find_first_not_of(kDigits));
    const std::optional<uint64_t> length = parse_number(digits);
    symbol.remove_prefix(digits.size());
    if (!length || *length > symbol.size()) return std::nullopt;
    parts.push_back(symbol.substr(0, *length));
    symbol.remove_prefix(*length);
  }
  // LLVM may add a suffix such as .llvm.123, where C++ would have parameters.
  if (parts.size() < 2 || !is_rust_hash(parts.back()) || (symbol != "E" && symbol[1] != '.')) {
    return std::nullopt;
  }
  parts.pop_back();
  std::string text;
  for (const std::string_view part : parts) {
    if (!text.empty()) text += "::";
    if (!append_rust_part(text, part)) return std::nullopt;
  }
  return text;
}

}  // namespace op
