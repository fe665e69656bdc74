#pragma once

#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "libpp/compare/changes.h"
#include "libpp/output/output_stream.h"

namespace op {

// What opdiff's command line asks for.
struct DiffRequest {
  SideRequests sides;
  DiffOptions options;
  ChangeTable::View view = ChangeTable::View::functions;
  bool inline_frames = false;
  bool all = false;  // changes within noise get rows too
  std::optional<double> fail_above_percent;
  std::string format;
  std::string output_file;

  // For the page, which embeds source.
  bool no_source = false;
  std::vector<std::string> search_dirs;
  std::vector<std::string> base_dirs;
};

// What a format writes from.
struct DiffReport {
  const DiffRequest& request;
  const Diff& diff;
  const Notify& notify;

  ChangeTable table() const;  // of the view that was asked for
};

// One value of opdiff's --format.
struct DiffFormat {
  std::string_view name;
  std::string_view ending;  // of an output file's name that chooses this format
  void (*write)(const DiffReport& report, OutputStream& out) = nullptr;
  bool shows_lines = false;  // the others refuse --lines
  ResolveOptions needs;      // the least
};

std::span<const DiffFormat> diff_formats();

// Loads the sides and writes the report. False if --fail-above is exceeded, which `notify` hears.
bool run_diff(const DiffRequest& request, OutputStream& out, const Notify& notify);

}  // namespace op
