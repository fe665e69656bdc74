#pragma once

#include "libpp/output/format.h"

namespace op {

// What Valgrind's Massif writes, for ms_print and Massif-Visualizer.
Format massif_format();

}  // namespace op
