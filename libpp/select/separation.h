#pragma once

#include <string>
#include <vector>

#include "libpp/select/selection.h"

namespace op {

// What the words after --merge and --separate mean for a session. The first two throw for a word
// that names none of its dimensions.
DimensionSet merged_dimensions(const Dimensions& dimensions, const std::vector<std::string>& words);
// With those that the session was recorded to separate.
DimensionSet separated_dimensions(const Selection& selection, const SelectOptions& options);

// The dimensions of contexts that are separated and not merged.
DimensionSet dimensions_apart(const Selection& selection, const DimensionSet& separated);

}  // namespace op
