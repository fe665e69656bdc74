#pragma once

#include "libpp/output/format.h"

namespace op {

// Costs by instruction, line and call, as KCachegrind and callgrind_annotate read them.
Format callgrind_format();

}  // namespace op
