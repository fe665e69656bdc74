#pragma once

#include <string>
#include <vector>

#include "libpp/report/resolved_profile.h"

namespace op {

using PairId = uint32_t;

// The one row of a binary whose names only one side has.
inline constexpr char kAllFunctions[] = "(all functions)";

// What one row compares: the functions of both sides that are the same one in the source.
struct FunctionPair {
  std::string name;          // demangled, without what changes from build to build; untrusted text
  std::string image;         // without its folder; untrusted text
  bool is_nameless = false;  // it is all of an image's code that has no name
};

// Where the functions and applications of one side belong.
struct SidePairs {
  std::vector<PairId> of_function;
  std::vector<PairId> of_application;  // by image; only applications have one
};

struct FunctionPairs {
  std::vector<FunctionPair> pairs;
  SidePairs before;
  SidePairs after;
  std::vector<std::string> warnings;
};

// Functions that cannot be told apart across the two builds become one pair, whose cost is their
// sum. With `one_program`, the main executables pair off whatever they are called.
FunctionPairs pair_functions(const ResolvedProfile& before, const ResolvedProfile& after,
                             bool one_program);

}  // namespace op
