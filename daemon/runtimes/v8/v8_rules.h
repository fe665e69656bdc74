#pragma once

#include "daemon/runtimes/runtimes.h"

namespace op {

// Node.js's engine. Its built-in functions are generated when it is built, and have no CFI.
extern const Runtime kV8Runtime;

}  // namespace op
