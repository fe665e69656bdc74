#pragma once

#include "libpp/output/changes/diff_formats.h"

// opdiff's formats for programs, which have every row.
namespace op {

void write_changes_json(const DiffReport& report, OutputStream& out);
void write_changes_csv(const DiffReport& report, OutputStream& out);
// "main;f BEFORE AFTER", as flamegraph.pl reads it.
void write_changes_folded(const DiffReport& report, OutputStream& out);

}  // namespace op
