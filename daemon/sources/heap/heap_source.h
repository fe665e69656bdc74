#pragma once

#include "daemon/sources/source.h"

namespace op {

// What the shim in libop/agent/heap tells of a command's allocations.
std::unique_ptr<Source> make_heap_source(const SourceContext& context);

}  // namespace op
