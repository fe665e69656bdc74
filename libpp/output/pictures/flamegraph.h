#pragma once

#include "libpp/output/format.h"

namespace op {

// A standalone SVG of one event's stacks, which zooms and searches in a browser.
Format flamegraph_format();

}  // namespace op
