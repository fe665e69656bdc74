#pragma once

#include <string>

#include "libpp/select/specification.h"

namespace op {

// Where the samples of one side are.
struct SideRequest {
  std::string label;  // as the user named it
  Specification specification;
};

struct SideRequests {
  SideRequest before;
  SideRequest after;
};

// Whether a word of a specification says where samples are, and not which of them.
bool names_a_place(std::string_view word);

// Two sides, or none for `previous` and `current`. Each is a session directory, an archive, a
// session's name or a specification in braces. Other words, such as event:NAME, apply to both.
// Throws Error.
SideRequests parse_sides(const Arguments& operands);

}  // namespace op
