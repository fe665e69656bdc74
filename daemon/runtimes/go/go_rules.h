#pragma once

#include "daemon/runtimes/runtimes.h"

namespace op {

// Unwinds Go from its own table, which unlike its DWARF is never stripped.
extern const Runtime kGoRuntime;

}  // namespace op
