#pragma once

#include <algorithm>
#include <string_view>

namespace op {

// For taking the kernel's tables apart without copying them.

// Removes the next word, and the blanks before it, from `text`.
inline std::string_view take_word(std::string_view& text) {
  const auto is_blank = [](char letter) { return letter == ' ' || letter == '\t'; };
  while (!text.empty() && is_blank(text.front())) text.remove_prefix(1);
  const std::string_view word(text.begin(), std::find_if(text.begin(), text.end(), is_blank));
  text.remove_prefix(word.size());
  return word;
}

// Removes and gives what comes before `separator`, or all of `text`. The separator goes too.
inline std::string_view take_until(std::string_view& text, char separator) {
  const std::string_view head = text.substr(0, text.find(separator));
  text.remove_prefix(std::min(head.size() + 1, text.size()));
  return head;
}

}  // namespace op
