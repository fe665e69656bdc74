// See "Naming conventions" in the GNU Fortran manual. The names come out as gdb writes them.
#include <absl/strings/ascii.h>
#include <fmt/core.h>

#include <algorithm>

#include "libpp/symbolize/languages/decoders.h"
#include "libpp/symbolize/languages/spelling.h"

namespace op {
namespace {

bool is_fortran_name(std::string_view name) {
  return !name.empty() && absl::ascii_islower(name.front()) &&
         std::ranges::all_of(name, [](char c) {
           return absl::ascii_islower(c) || absl::ascii_isdigit(c) || c == '_' || c == '$';
         });
}

std::optional<std::string> decode_module_procedure(std::string_view symbol) {
  constexpr std::string_view kMark = "_MOD_";
  const size_t mark = symbol.find(kMark);
  if (mark == std::string_view::npos || mark < 2) return std::nullopt;
  const std::string_view scope = symbol.substr(2, mark - 2);
  const std::string_view module = scope.substr(0, scope.find('.'));  // then a submodule
  const std::string_view rest = symbol.substr(mark + kMark.size());
  const std::string_view name = rest.substr(0, rest.find('.'));
  if (!is_fortran_name(module) || !(is_fortran_name(name) || name.starts_with("__"))) {
    return std::nullopt;
  }
  return fmt::format("{}::{}{}", module, name, clone_note(rest.substr(name.size())));
}

}  // namespace

std::optional<std::string> decode_fortran(std::string_view symbol) {
  if (symbol.starts_with("__")) return decode_module_procedure(symbol);
  // A procedure with ENTRY statements has all its code in master.N.NAME_.
  if (const size_t dot = symbol.find('.', 7); symbol.starts_with("master.") && dot != symbol.npos) {
    symbol.remove_prefix(dot + 1);
  }
  std::string_view name = symbol.substr(0, symbol.find('.'));
  const std::string_view suffix = symbol.substr(name.size());
  if (!is_fortran_name(name)) return std::nullopt;
  const bool is_contained = suffix.size() > 1 && absl::ascii_isdigit(suffix[1]);
  if (!is_contained) {
    if (!name.ends_with('_')) return std::nullopt;
    name.remove_suffix(1);
  }
  return std::string(name) + clone_note(suffix);
}

}  // namespace op
