// GHC's labels are [PACKAGE_]MODULE_NAME[_UNIQUE]_KIND, each part in the Z-encoding of
// GHC.Utils.Encoding, which leaves no underscore in it.
#include <absl/strings/ascii.h>
#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <vector>

#include "libop/base/text.h"
#include "libpp/symbolize/languages/decoders.h"
#include "libpp/symbolize/languages/spelling.h"

namespace op {
namespace {

constexpr auto kHaskellKinds = std::to_array<std::string_view>(
    {"_con_info", "_con_entry", "_info", "_entry", "_slow", "_closure"});

struct ZTable {
  std::string_view letters;
  std::string_view meanings;
};
constexpr ZTable kAfterSmallZ{"zabcdeghilmnpqrstuv", "z&|^$=>#.<-!+'\\/*_%"};
constexpr ZTable kAfterCapitalZ{"ZLRMNC", "Z()[]:"};

// Z3T is (,,) and Z2H is (#,#).
bool append_tuple(std::string& text, std::string_view size, char kind) {
  const std::optional<uint8_t> count = parse_number<uint8_t>(size);
  if (!count || (kind != 'T' && kind != 'H')) return false;
  const std::string commas(std::max<size_t>(*count, 1) - 1, ',');
  text += kind == 'T' ? "(" + commas + ")" : "(#" + (commas.empty() ? " " : commas) + "#)";
  return true;
}

// Gives the length of the escape at the start of `code`, or 0 if it is none.
size_t append_z_escape(std::string& text, std::string_view code) {
  const bool is_small = code.front() == 'z';
  if (code.size() < 2) return 0;
  if (absl::ascii_isdigit(code[1])) {
    const size_t end = is_small ? code.find('U') : code.find_first_not_of(kDigits, 1);
    if (end == std::string_view::npos) return 0;
    const std::string_view number = code.substr(1, end - 1);
    const bool is_sound =
        is_small ? append_character(text, number) : append_tuple(text, number, code[end]);
    return is_sound ? end + 1 : 0;
  }
  const ZTable& table = is_small ? kAfterSmallZ : kAfterCapitalZ;
  const size_t index = table.letters.find(code[1]);
  if (index == std::string_view::npos) return 0;
  text += table.meanings[index];
  return 2;
}

std::optional<std::string> z_decode(std::string_view code) {
  std::string text;
  while (!code.empty()) {
    size_t length = 1;
    if (code.front() == 'z' || code.front() == 'Z') {
      length = append_z_escape(text, code);
    } else {
      text += code.front();
    }
    if (length == 0 || !absl::ascii_isalnum(code.front())) return std::nullopt;
    code.remove_prefix(length);
  }
  return text;
}

}  // namespace

std::optional<std::string> decode_haskell(std::string_view symbol) {
  const auto* kind = std::ranges::find_if(
      kHaskellKinds, [&](std::string_view ending) { return symbol.ends_with(ending); });
  // stg_ is the prefix of the runtime's own code.
  if (kind == kHaskellKinds.end() || symbol.starts_with("stg_") || symbol.starts_with('_')) {
    return std::nullopt;
  }
  std::vector<std::string> parts;
  for (const std::string& code : split(symbol.substr(0, symbol.size() - kind->size()), '_')) {
    std::optional<std::string> part = z_decode(code);
    if (!part) return std::nullopt;
    parts.push_back(std::move(*part));
  }
  const auto is_module = [](const std::string& part) {
    return absl::ascii_isupper(part.front()) || part == ":Main";
  };
  // A package's name may start with a capital too, as QuickCheck's does.
  if (parts.size() > 2 && is_module(parts[1])) parts.erase(parts.begin());
  if (parts.size() < 2 || parts.size() > 3 || !is_module(parts[0])) return std::nullopt;
  // The unique is all that tells a module's many local closures apart.
  return fmt::format("{}.{}{}", parts[0], parts[1], parts.size() == 3 ? "_" + parts[2] : "");
}

}  // namespace op
