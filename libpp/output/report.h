#pragma once

#include <optional>
#include <string>
#include <vector>

#include "libpp/report/resolved_profile.h"
#include "libpp/report/views/flat_report.h"
#include "libpp/report/views/tree_report.h"

namespace op {

// Everything that opreport's command line asks for.
struct ReportRequest {
  Arguments arguments;      // all of them, for titles
  Arguments specification;  // the operands
  ProfileRequest profile;
  std::string format;  // empty: by the output file's extension, else text
  std::string output_file;

  bool symbols = false;
  bool call_graph = false;
  bool details = false;
  bool inclusive = false;
  std::optional<TreeDirection> tree;
  bool stats = false;
  bool locks = false;
  std::vector<std::string> by;
  bool collapse_recursion = false;

  bool inline_frames = false;
  bool debug_info = false;
  bool show_address = false;
  bool accumulated = false;
  bool global_percent = false;
  bool long_filenames = false;
  bool no_header = false;
  std::vector<SortKey> sort_keys;
  bool reverse_sort = false;
  std::optional<double> threshold;  // percent

  // For formats that embed source.
  bool no_source = false;
  std::vector<std::string> search_dirs;
  std::vector<std::string> base_dirs;

  // For a ranking that has its `most` first rows, unless -t chooses them. `rank` counts from 0.
  bool shows_row(size_t rank, size_t most, double share) const {
    return threshold ? reaches_threshold(share, *threshold) : rank < most;
  }

  FlatOptions flat_options() const {
    return {.inclusive = inclusive,
            .details = details,
            .locations = debug_info,
            .threshold = threshold.value_or(0),
            .order = {sort_keys, reverse_sort, long_filenames}};
  }
};

// What a report shows, whatever its format.
enum class View {
  summary,
  groups,
  functions,
  details,
  calls,
  tree,
  stacks,
  difference,
  locks,
  stats
};

// What a format is given.
struct Report {
  const ReportRequest& request;
  View view;
  const ResolvedProfile& profile;   // B of `{ A } { B }`
  const ResolvedProfile* baseline;  // A; null unless two profiles are compared
  const Notify& notify;             // for stderr
};

}  // namespace op
