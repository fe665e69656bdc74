#pragma once

#include <string>
#include <vector>

#include "libpp/compare/changes.h"

namespace op {

struct WatchedCost {
  std::string subject;  // "the whole program" or a function's name; untrusted text
  Change change;
};

// What --fail-above judges: the whole program, and each function named with -i, with its callees.
// Throws if the command failed in some run, since a broken build would pass for a fast one.
std::vector<WatchedCost> watched_costs(const Diff& diff);

}  // namespace op
