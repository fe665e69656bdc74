// GNAT describes its encoding in exp_dbug.ads and namet.ads. Names are in lower case, so a capital
// is always the compiler's.
#include <absl/strings/ascii.h>

#include <algorithm>
#include <array>

#include "libpp/symbolize/languages/decoders.h"
#include "libpp/symbolize/languages/spelling.h"

namespace op {
namespace {

struct AdaSpelling {
  std::string_view encoded;
  std::string_view written;
};

constexpr auto kAdaOperators = std::to_array<AdaSpelling>({
    {"Oabs", "abs"},  {"Oand", "and"},    {"Omod", "mod"},  {"Onot", "not"},  {"Oor", "or"},
    {"Orem", "rem"},  {"Oxor", "xor"},    {"Oeq", "="},     {"One", "/="},    {"Olt", "<"},
    {"Ole", "<="},    {"Ogt", ">"},       {"Oge", ">="},    {"Oadd", "+"},    {"Osubtract", "-"},
    {"Oconcat", "&"}, {"Omultiply", "*"}, {"Odivide", "/"}, {"Oexpon", "**"},
});

// Whole names that the compiler gives to its own subprograms.
constexpr auto kAdaAttributes = std::to_array<AdaSpelling>({
    {"_elabb", "'Elab_Body"},
    {"_elabs", "'Elab_Spec"},
    {"_size", "'Size"},
    {"_alignment", "'Alignment"},
    {"_assign", ".\":=\""},
});

// Tasks, protected types and the operations of both, then the subprograms that a type brings.
constexpr auto kAdaEndings = std::to_array<AdaSpelling>({
    {"TKB", ""},
    {"TK", ""},
    {"TB", ""},
    {"PT", ""},
    {"T", ""},
    {"N", ""},
    {"P", ""},
    {"SR", "'Read"},
    {"SW", "'Write"},
    {"SI", "'Input"},
    {"SO", "'Output"},
    {"PI", "'Put_Image"},
    {"DF", ".Finalize"},
    {"DA", ".Adjust"},
});

template <size_t kCount>
const AdaSpelling* find_spelling(const std::array<AdaSpelling, kCount>& table,
                                 std::string_view encoded) {
  const auto found = std::ranges::find(table, encoded, &AdaSpelling::encoded);
  return found != table.end() ? &*found : nullptr;
}

// What tells overloaded subprograms and packages in bodies apart: __2, __2_1, Xnb.
std::string_view without_ada_suffixes(std::string_view name) {
  const size_t mark = name.find_last_not_of("nb");
  if (mark != std::string_view::npos && mark > 0 && name[mark] == 'X') name = name.substr(0, mark);
  for (std::string_view rest = name;;) {
    if (drop_number(rest, "__")) return rest;
    if (!drop_number(rest, "_")) return name;
  }
}

// Takes a character such as Ue9 or W03a9 from the front of `part`.
bool take_ada_character(std::string_view& part, std::string& text) {
  const size_t mark = part.starts_with("WW") ? 2 : 1;
  const size_t digits = part.starts_with('U') ? 2 : 4 * mark;
  if ((part[0] != 'U' && part[0] != 'W') || part.size() < mark + digits ||
      !append_character(text, part.substr(mark, digits))) {
    return false;
  }
  part.remove_prefix(mark + digits);
  return true;
}

void append_ada_part(std::string& text, std::string_view part) {
  if (const AdaSpelling* attribute = find_spelling(kAdaAttributes, part)) {
    text += attribute->written;
    return;
  }
  if (std::string_view block = part; drop_number(block, "_") && block == "B") return;
  if (!text.empty()) text += '.';
  if (const AdaSpelling* symbol = find_spelling(kAdaOperators, part)) {
    text.append("\"").append(symbol->written).append("\"");
    return;
  }
  // The body of a protected entry.
  if (std::string_view entry = part.substr(0, part.size() - 1);
      (part.ends_with('s') || part.ends_with('b')) && drop_number(entry, "_E")) {
    part = entry;
  }
  while (!part.empty()) {
    if (take_ada_character(part, text)) continue;
    if (absl::ascii_isupper(part.front())) break;
    text += part.front();
    part.remove_prefix(1);
  }
  const AdaSpelling* ending = find_spelling(kAdaEndings, part);
  text += ending != nullptr ? ending->written : part;
}

}  // namespace

std::optional<std::string> decode_ada(std::string_view symbol) {
  std::string_view name = symbol.substr(0, symbol.find('.'));
  const std::string_view suffix = symbol.substr(name.size());
  const bool is_library_unit = name.starts_with("_ada_");
  if (is_library_unit) name.remove_prefix(5);
  if (name.empty() || !(absl::ascii_islower(name[0]) || name[0] == 'U' || name[0] == 'W') ||
      name.ends_with('_') || (!is_library_unit && name.find("__") == std::string_view::npos)) {
    return std::nullopt;
  }
  std::string text;
  for (std::string_view rest = without_ada_suffixes(name); !rest.empty();) {
    const std::string_view part = rest.substr(0, rest.find("__", 1));
    append_ada_part(text, part);
    rest.remove_prefix(std::min(part.size() + 2, rest.size()));
  }
  return text + clone_note(suffix);
}

}  // namespace op
