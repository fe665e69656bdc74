#include "libpp/select/globs.h"

#include <fnmatch.h>

#include <algorithm>

namespace op {

bool fits_pattern(const std::string& pattern, const std::string& text, LetterCase letters) {
  const int flags = letters == LetterCase::ignored ? FNM_CASEFOLD : 0;
  return pattern == text || fnmatch(pattern.c_str(), text.c_str(), flags) == 0;
}

bool fits_any_pattern(const std::vector<std::string>& patterns, const std::string& text,
                      LetterCase letters) {
  return std::ranges::any_of(
      patterns, [&](const std::string& pattern) { return fits_pattern(pattern, text, letters); });
}

}  // namespace op
