#pragma once

#include "libpp/output/format.h"

namespace op {

// "application;root;...;leaf count", one sorted line for each distinct stack.
Format folded_format();

}  // namespace op
