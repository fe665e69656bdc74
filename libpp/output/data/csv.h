#pragma once

#include "libpp/output/format.h"

namespace op {

// The rows of data_rows.h, quoted as RFC 4180 has it and safe to open in a spreadsheet.
Format csv_format();

// One field of text in that form.
std::string csv_text(std::string text);

}  // namespace op
