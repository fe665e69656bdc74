#pragma once

#include "libpp/output/format.h"

namespace op {

// One event's call graph, for Graphviz.
Format dot_format();

}  // namespace op
