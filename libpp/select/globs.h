#pragma once

#include <string>
#include <vector>

namespace op {

enum class LetterCase { matters, ignored };

// Whether `text` is the pattern itself, or fits it as a glob. So "[vdso]" and "operator[]" can be
// typed as they are.
bool fits_pattern(const std::string& pattern, const std::string& text,
                  LetterCase letters = LetterCase::matters);

// False if there are none.
bool fits_any_pattern(const std::vector<std::string>& patterns, const std::string& text,
                      LetterCase letters = LetterCase::matters);

}  // namespace op
