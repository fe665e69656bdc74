#pragma once

#include "libpp/output/format.h"

namespace op {

// OProfile's tables, and the call tree.
Format text_format();

// The table of applications and their images, which needs no symbols.
void write_summary_text(const Selection& selection, const ReportRequest& request,
                        OutputStream& stream);

void write_tree_text(const Report& report, OutputStream& stream);

// How the sessions were recorded, where their samples went, and all that is doubtful about them.
void write_stats_text(const ResolvedProfile& profile, OutputStream& stream);

}  // namespace op
