#pragma once

#include "libpp/output/changes/diff_formats.h"
#include "libpp/output/report.h"

namespace op {

void write_changes_flamegraph(const DiffReport& report, OutputStream& out);
void write_changes_page(const DiffReport& report, OutputStream& out);

// The same page, for opreport's { A } { B }.
void write_comparison_page(const Comparison& comparison, const ReportRequest& request,
                           OutputStream& out, const Notify& notify);

}  // namespace op
