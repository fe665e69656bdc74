#include "libpp/output/changes/diff_formats.h"

#include <absl/strings/ascii.h>

#include "libop/base/text.h"
#include "libpp/compare/gate.h"
#include "libpp/output/changes/change_data.h"
#include "libpp/output/changes/change_pictures.h"
#include "libpp/output/changes/change_tables.h"
#include "libpp/output/changes/change_words.h"
#include "libpp/report/notices.h"

namespace op {
namespace {

const DiffFormat& choose_diff_format(const DiffRequest& request) {
  const std::string file = absl::AsciiStrToLower(request.output_file);
  std::vector<std::string_view> names;
  for (const DiffFormat& format : diff_formats()) {
    if (request.format.empty() ? file.ends_with(format.ending)
                               : absl::AsciiStrToLower(request.format) == format.name) {
      return format;
    }
    names.push_back(format.name);
  }
  if (request.format.empty()) return diff_formats().front();
  fail("unknown format \"{}\"; there are {}", printable(request.format), fmt::join(names, ", "));
}

bool passes_gate(const Diff& diff, double limit_percent, const Notify& notify) {
  if (diff.noise().basis() == NoiseBasis::sampling) {
    notify(
        "warning: with one run a side, --fail-above cannot know how much runs differ by chance. "
        "Record with operf --repeat=5.");
  }
  const CostWords words(diff);
  bool passes = true;
  for (const auto& [subject, change] : watched_costs(diff)) {
    if (change.rises_above(limit_percent)) {
      passes = false;
      notify(fmt::format("Over the limit of {}%: {}, {}", limit_percent, printable(subject),
                         words.sentence(change)));
    } else if (change.difference() > change.before * limit_percent / 100) {
      notify(
          fmt::format("warning: {} is {}, but noise could put that within the limit of {}%. "
                      "More runs would tell.",
                      printable(subject), percent_words(change), limit_percent));
    }
  }
  return passes;
}

}  // namespace

std::span<const DiffFormat> diff_formats() {
  static const std::vector<DiffFormat> table = {
      {.name = "text", .ending = ".txt", .write = write_changes_text, .shows_lines = true},
      {.name = "markdown", .ending = ".md", .write = write_changes_markdown, .shows_lines = true},
      {.name = "json", .ending = ".json", .write = write_changes_json, .shows_lines = true},
      {.name = "csv", .ending = ".csv", .write = write_changes_csv, .shows_lines = true},
      {.name = "folded", .ending = ".folded", .write = write_changes_folded},
      {.name = "flamegraph", .ending = ".svg", .write = write_changes_flamegraph},
      {.name = "html",
       .ending = ".html",
       .write = write_changes_page,
       .needs = {.detail = SymbolDetail::lines, .own_lines = OwnLines::inlined}},
  };
  return table;
}

ChangeTable DiffReport::table() const {
  if (request.view == ChangeTable::View::lines) return line_changes(diff, notify);
  if (request.view == ChangeTable::View::functions) return function_changes(diff);
  if (!diff.has_stacks) notify("warning: record both sides with operf -g to see who called what.");
  return tree_changes(diff);
}

bool run_diff(const DiffRequest& request, OutputStream& out, const Notify& notify) {
  const DiffFormat& format = choose_diff_format(request);
  const bool wants_lines = request.view == ChangeTable::View::lines;
  if (wants_lines && !format.shows_lines) fail("--format={} cannot show --lines", format.name);
  DiffOptions options = request.options;
  options.resolve = format.needs;
  const bool is_table = format.shows_lines && request.view != ChangeTable::View::tree;
  options.resolve.ending = is_table ? Ending::own_caller : Ending::state;
  // A function that only one build has inlined must not fail as new.
  const bool judges_functions =
      request.fail_above_percent && !options.profile.include_symbols.empty();
  if (request.inline_frames || wants_lines || judges_functions) {
    options.resolve.detail = SymbolDetail::inline_chains;
  }

  const Notify notify_once = without_repeats(notify);
  const Diff diff = load_diff(request.sides, options, notify_once);
  format.write({request, diff, notify_once}, out);
  out.finish();
  warn_of_misleading_name(request.output_file, format.name, notify);
  for (const Side* side : {&diff.before, &diff.after}) {
    tell_of_profile(side->profile, options.profile.verbose, notify_once);
  }
  return !request.fail_above_percent || passes_gate(diff, *request.fail_above_percent, notify_once);
}

}  // namespace op
