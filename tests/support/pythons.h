#pragma once

#include <cstdlib>

#include "libop/base/text.h"
#include "tests/support/command.h"

namespace op::test {

inline constexpr char kSystemPython[] = "/usr/bin/python3";

// The distribution's, and those that `utils/dev.sh python` lists in OPROFILE_TEST_PYTHONS.
inline Words pythons() {
  const char* others = std::getenv("OPROFILE_TEST_PYTHONS");
  Words all = split(others != nullptr ? others : "", ':');
  all.insert(all.begin(), kSystemPython);
  return all;
}

}  // namespace op::test
