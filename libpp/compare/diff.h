#pragma once

#include <optional>
#include <string>
#include <vector>

#include "libpp/compare/function_pairs.h"
#include "libpp/compare/operands.h"
#include "libpp/compare/side.h"

namespace op {

struct DiffOptions {
  ProfileRequest profile;  // its include_symbols choose rows, and remove no samples
  std::optional<Per> per;  // by default, seconds for services and runs for the rest
  double confidence_percent = 95;
  ResolveOptions resolve;  // callers are read whenever both sides have them
};

// Two profiles that can be compared, and which of their functions are the same.
struct Diff {
  Side before;
  Side after;
  Per per;
  FunctionPairs functions;
  std::vector<bool> named;  // by pair: whether -i names it; empty without -i
  bool has_stacks = false;  // on both sides; without them a total adds only inlined code
  double confidence_percent = 95;
  std::vector<std::string> doubts;  // what load_diff() warned of, for a picture to carry

  NoiseModel noise() const { return {before.precision(), after.precision()}; }
  double risk() const { return 1 - confidence_percent / 100; }
};

// Throws if the sides cannot be compared. `notify` hears of whatever makes it doubtful.
Diff load_diff(const SideRequests& sides, const DiffOptions& options, const Notify& notify);

}  // namespace op
