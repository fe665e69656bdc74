#pragma once

#include "libpp/output/data/data_rows.h"
#include "libpp/report/groups/group_report.h"

// What --by shows.
namespace op {

inline bool lists_functions_of_groups(const ReportRequest& request) {
  return request.symbols || request.inclusive || request.inline_frames;
}

inline GroupOptions group_options(const ReportRequest& request) {
  return {.by = request.by,
          .threshold = request.threshold.value_or(0),
          .reverse = request.reverse_sort,
          .long_names = request.long_filenames,
          .inclusive = request.inclusive};
}

FormatView group_text_view();

// For CSV and JSON.
void write_group_rows(const Report& report, RowSink& sink);

}  // namespace op
