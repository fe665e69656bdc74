// Go's linker escapes an import path as PathToPrefix in cmd/internal/objabi says.
#include "libpp/symbolize/languages/decoders.h"
#include "libpp/symbolize/languages/spelling.h"

namespace op {

std::optional<std::string> decode_go(std::string_view symbol) {
  // Only the ELF symbol of an assembly function has this; Go's tracebacks do not.
  constexpr std::string_view kOldConvention = ".abi0";
  if (symbol.ends_with(kOldConvention)) symbol.remove_suffix(kOldConvention.size());
  std::string text;
  for (size_t at = 0; at < symbol.size(); ++at) {
    if (symbol[at] == '%' && append_byte(text, symbol.substr(at + 1))) {
      at += 2;
    } else {
      text += symbol[at];
    }
  }
  return text;
}

}  // namespace op
