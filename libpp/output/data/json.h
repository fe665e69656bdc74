#pragma once

#include "libpp/output/format.h"

namespace op {

// The rows of data_rows.h, with what the session says of itself.
Format json_format();

}  // namespace op
