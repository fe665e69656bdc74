#pragma once

#include "daemon/sources/source.h"

namespace op {

// Exact counts of calls and lines, from probes. It throws if more are asked for than can be had.
std::unique_ptr<Source> make_calls_source(const SourceContext& context);

}  // namespace op
