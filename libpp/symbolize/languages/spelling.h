#pragma once

#include <string>
#include <string_view>

// What the decoders share.
namespace op {

inline constexpr std::string_view kDigits = "0123456789";

// Appends the character with this hexadecimal number as UTF-8. False if there is none.
bool append_character(std::string& text, std::string_view hex);
// The same for one byte, from the two digits at the start of `hex`.
bool append_byte(std::string& text, std::string_view hex);

// Removes `separator` and a number from the end of `name`, if it ends so.
bool drop_number(std::string_view& name, std::string_view separator);

// gcc's suffix for a copy that it made, as the C++ demangler shows it: " [clone .isra.0]". The bare
// number of a nested function is dropped.
std::string clone_note(std::string_view suffix);

}  // namespace op
