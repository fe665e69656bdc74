#pragma once

#include "libpp/output/changes/diff_formats.h"

// opdiff's formats for people, which fold away what is within noise.
namespace op {

void write_changes_text(const DiffReport& report, OutputStream& out);
void write_changes_markdown(const DiffReport& report, OutputStream& out);

}  // namespace op
