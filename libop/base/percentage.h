#pragma once

#include <optional>
#include <string_view>

#include "libop/base/error.h"
#include "libop/base/text.h"

namespace op {

// The exit status of a tool whose --fail-above limit is passed. Errors have 1.
inline constexpr int kExitAboveLimit = 3;

// 5 for "5%". The sign is required, since a bare 0.05 could mean either 5% or 0.05%.
inline double parse_percentage(std::string_view text) {
  const std::optional<double> percent =
      text.ends_with('%') ? parse_real(text.substr(0, text.size() - 1)) : std::nullopt;
  if (!percent || *percent < 0) {
    fail("\"{}\" is not a percentage, such as 5% or 0.5%", printable(text));
  }
  return *percent;
}

}  // namespace op
