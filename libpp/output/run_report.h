#pragma once

#include "libpp/output/format.h"

namespace op {

// Reads the sessions, writes the report and finishes `out`. Throws Error for options that do not go
// together, before it reads anything.
void run_report(const ReportRequest& request, const Format& format, OutputStream& out,
                const Notify& notify);

}  // namespace op
