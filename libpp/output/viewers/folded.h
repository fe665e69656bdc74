#pragma once

#include "libpp/output/format.h"

namespace op {

// "application;root;...;leaf count", one sorted line for each distinct stack.
Format folded_format();

// A name as one frame of such a line.
std::string folded_frame(std::string_view name);
// There is no image column, so code without any name takes that of its image.
std::string folded_image(std::string_view name);

}  // namespace op
