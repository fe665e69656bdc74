#include "libpp/symbolize/languages/spelling.h"

#include <fmt/core.h>

#include "libop/base/text.h"

namespace op {

bool append_character(std::string& text, std::string_view hex) {
  const uint32_t code = parse_number<uint32_t>(hex, 16).value_or(0);
  if (code == 0 || code > 0x10ffff || (code >= 0xd800 && code < 0xe000)) return false;
  const unsigned tail =
      (code >= 0x80 ? 1 : 0) + (code >= 0x800 ? 1 : 0) + (code >= 0x10000 ? 1 : 0);
  const uint32_t length_bits = tail == 0 ? 0 : 0xff80U >> tail;
  text += static_cast<char>(length_bits | code >> 6 * tail);
  for (unsigned left = tail; left-- > 0;) text += static_cast<char>(0x80 | (code >> 6 * left & 63));
  return true;
}

bool append_byte(std::string& text, std::string_view hex) {
  const uint8_t byte =
      hex.size() >= 2 ? parse_number<uint8_t>(hex.substr(0, 2), 16).value_or(0) : 0;
  if (byte != 0) text += static_cast<char>(byte);
  return byte != 0;
}

bool drop_number(std::string_view& name, std::string_view separator) {
  const std::string_view rest = name.substr(0, name.find_last_not_of(kDigits) + 1);
  if (rest.size() == name.size() || rest.size() <= separator.size() || !rest.ends_with(separator)) {
    return false;
  }
  name = rest.substr(0, rest.size() - separator.size());
  return true;
}

std::string clone_note(std::string_view suffix) {
  const size_t word = suffix.find_first_not_of(".0123456789");
  return word == std::string_view::npos ? "" : fmt::format(" [clone .{}]", suffix.substr(word));
}

}  // namespace op
