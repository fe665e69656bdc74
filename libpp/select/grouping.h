#pragma once

#include <string>
#include <vector>

#include "libop/session/dimension.h"

namespace op {

// No session has it in its table, but --by takes it: the executable that ran.
inline constexpr char kApplicationTag[] = "application";

// The dimensions that the words after --by name: by tag, alias or title. Throws for any other word.
Dimensions grouping_dimensions(const Dimensions& dimensions, const std::vector<std::string>& words);

// Those that must be read to tell such groups apart.
DimensionSet dimensions_to_group_by(const Dimensions& grouping);

}  // namespace op
