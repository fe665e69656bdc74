#pragma once

#include <string>
#include <vector>

#include "libpp/compare/changes.h"

namespace op {

struct Regression {
  std::string subject;  // "the whole program" or a function's name; untrusted text
  Change change;
};

// Those of the whole program and the functions named with -i whose cost has risen by more than
// `limit_percent` beyond noise. A function is judged with its callees.
std::vector<Regression> find_regressions(const Diff& diff, double limit_percent);

}  // namespace op
