#pragma once

#include "libpp/output/format.h"

namespace op {

// One interactive page that holds its own data, style and script.
Format html_format();

}  // namespace op
