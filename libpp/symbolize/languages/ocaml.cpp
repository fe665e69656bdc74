// ocamlopt writes "caml", the module, a separator, the name and a serial number. The separator is
// "__" in OCaml 4 and 5.0, then "." or, for some assemblers, "$".
#include <absl/strings/ascii.h>

#include "libpp/symbolize/languages/decoders.h"
#include "libpp/symbolize/languages/spelling.h"

namespace op {
namespace {

struct OcamlSymbol {
  std::string_view module;
  std::string_view name;
  std::string_view escape = "$";
};

bool starts_with_capital(std::string_view text) {
  return !text.empty() && absl::ascii_isupper(text.front());
}

// A function's own name may hold "__" too, but only modules start with a capital.
std::optional<OcamlSymbol> split_at_underscores(std::string_view symbol) {
  size_t last_module = 0;
  for (size_t at = symbol.find("__"); at != symbol.npos; at = symbol.find("__", at + 1)) {
    // Until OCaml 4.13 the standard library's were Stdlib__list and so on.
    const bool is_module = starts_with_capital(symbol.substr(at + 2)) ||
                           (symbol.substr(0, at) == "Stdlib" && symbol.substr(at + 2, 1) != "_");
    if (is_module && symbol.find("__", at + 2) != symbol.npos) last_module = at + 2;
  }
  const size_t end = symbol.find("__", last_module);
  if (end == std::string_view::npos) return std::nullopt;
  return OcamlSymbol{symbol.substr(0, end), symbol.substr(end + 2)};
}

std::optional<OcamlSymbol> split_ocaml_symbol(std::string_view symbol) {
  if (const size_t dot = symbol.rfind('.'); dot != std::string_view::npos) {
    return OcamlSymbol{symbol.substr(0, dot), symbol.substr(dot + 1)};
  }
  const size_t dollar = symbol.find('$');
  const std::string_view before = symbol.substr(0, dollar);
  const size_t gap = before.rfind("__");
  if (dollar != symbol.npos &&
      (gap == symbol.npos || starts_with_capital(before.substr(gap + 2)))) {
    return OcamlSymbol{before, symbol.substr(dollar + 1), "$$"};
  }
  return split_at_underscores(symbol);
}

std::string unescape_ocaml(std::string_view code, std::string_view escape) {
  std::string text;
  while (!code.empty()) {
    if (code.starts_with(escape) && append_byte(text, code.substr(escape.size()))) {
      code.remove_prefix(escape.size() + 2);
    } else {
      text += code.front();
      code.remove_prefix(1);
    }
  }
  return text;
}

// Build tools make Lib.Module of a file named Lib__Module.
std::string ocaml_module_path(std::string_view module) {
  std::string path(module);
  constexpr std::string_view kStandard = "Stdlib__";
  if (path.starts_with(kStandard) && path.size() > kStandard.size()) {
    path[kStandard.size()] = absl::ascii_toupper(path[kStandard.size()]);
  }
  for (size_t at = path.find("__"); at != path.npos; at = path.find("__", at + 1)) {
    if (starts_with_capital(std::string_view(path).substr(at + 2))) path.replace(at, 2, ".");
  }
  return path;
}

}  // namespace

std::optional<std::string> decode_ocaml(std::string_view symbol) {
  if (!symbol.starts_with("caml") || !starts_with_capital(symbol.substr(4))) return std::nullopt;
  const std::optional<OcamlSymbol> parts = split_ocaml_symbol(symbol.substr(4));
  if (!parts) return std::nullopt;
  std::string_view name = parts->name;
  if (!drop_number(name, "_") && name != "entry") return std::nullopt;
  // The number is all that tells anonymous functions apart.
  if (name == "fun") name = parts->name;
  return unescape_ocaml(ocaml_module_path(parts->module), parts->escape) + "." +
         unescape_ocaml(name, parts->escape);
}

}  // namespace op
