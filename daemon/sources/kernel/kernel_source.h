#pragma once

#include "daemon/sources/source.h"

namespace op {

// The kernel's samples of the settings' events, and its records of what processes do.
std::unique_ptr<Source> make_kernel_source(const SourceContext& context);

}  // namespace op
