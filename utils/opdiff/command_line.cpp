#include "utils/opdiff/command_line.h"

#include "libop/base/name_list.h"
#include "libop/base/percentage.h"
#include "libop/base/program/program.h"
#include "libop/base/text.h"

namespace op {
namespace {

constexpr char kDiffSummary[] =
    "Says what got slower or faster between two profiles, by how much, and whether it is noise.";

constexpr char kDiffExamples[] =
    "operf -g --repeat=5 ./prog; make; operf -g --repeat=5 ./prog; opdiff\n"
    "opdiff old_dir new_dir            two session directories, or archives\n"
    "opdiff --tree --inline            where in the call tree it changed\n"
    "opdiff --lines=parse              which lines of one function\n"
    "opdiff --fail-above=5% -i parse   exit 3 if the program or parse got slower\n"
    "opdiff { time:0..1m } { time:-1m.. }\n"
    "\n"
    "A side is a session directory, an archive, a session's name, or a profile specification in\n"
    "braces. Without any, previous is compared with current. Words such as event:NAME and\n"
    "image:NAME apply to both sides.";

void choose_diff_view(DiffRequest& request, ChangeTable::View view) {
  if (request.view != ChangeTable::View::functions && request.view != view) {
    fail("give either --tree or --lines");
  }
  request.view = view;
}

void declare_view_options(Options& options, DiffRequest& request) {
  std::vector<std::string>& names = request.options.profile.include_symbols;
  options.value({"include-symbols", 'i'}, "LIST",
                "only these functions (names or globs); --fail-above watches them too",
                [&names](const std::string& list) { append_symbol_names(list, names); });
  options.flag({"all", 'a'}, "also list the changes that are within noise", request.all);
  options.flag({"tree"}, "show the call tree",
               [&request] { choose_diff_view(request, ChangeTable::View::tree); });
  options.flag({"inline"}, "give inlined functions rows of their own", request.inline_frames);
  options.optional_value({"lines"}, "FUNCTION", "show the lines of one function, or of that in -i",
                         [&request, &names](const std::string& name) {
                           choose_diff_view(request, ChangeTable::View::lines);
                           append_symbol_names(name, names);
                         });
  std::string formats;
  for (const DiffFormat& format : diff_formats()) {
    formats.append(formats.empty() ? "" : ", ") += format.name;
  }
  options.value({"format"}, "FORMAT", "one of " + formats, request.format);
  options.value({"output-file", 'o'}, "FILE", "write to FILE; a known ending picks the format",
                request.output_file);
  options.flag({"no-source"}, "html: leave source code out of the page", request.no_source);
  options.list({"search-dirs"}, "DIRS", "html: where to look for source files",
               request.search_dirs);
  options.list({"base-dirs"}, "DIRS", "html: prefixes to strip from source paths before searching",
               request.base_dirs);
}

void declare_judging_options(Options& options, DiffRequest& request) {
  options.value({"per"}, "UNIT",
                "divide costs by run, second, or N,M units of work in a run (default: run, but "
                "second for attached and system-wide recordings)",
                [&request](const std::string& text) { request.options.per = parse_per(text); });
  options.value(
      {"fail-above"}, "PERCENT", "exit 3 if the program is slower by more than this, beyond noise",
      [&request](const std::string& text) { request.fail_above_percent = parse_percentage(text); });
  options.value({"confidence"}, "PERCENT", "how sure the intervals are (default: 95%)",
                [&request](const std::string& text) {
                  const double percent = parse_percentage(text);
                  if (percent < 50 || percent > 99.999) {
                    fail("\"{}\" is not a percentage from 50% to 99.999%", printable(text));
                  }
                  request.options.confidence_percent = percent;
                });
}

}  // namespace

std::optional<DiffRequest> parse_diff_command(const Arguments& arguments) {
  DiffRequest request;
  Options options({"opdiff", "[BEFORE AFTER]", kDiffSummary, kDiffExamples});
  declare_judging_options(options, request);
  declare_view_options(options, request);
  declare_session_options(options, request.options.profile);
  declare_command_lines_option(options, request.options.profile);
  declare_idle_option(options, request.options.profile);
  declare_debuginfod_option(options, request.options.profile);
  declare_interpreter_option(options, request.options.profile);

  const std::optional<Arguments> operands =
      options.parse(bind_options_to_sides(arguments, print_notice));
  if (!operands) return std::nullopt;
  if (request.view == ChangeTable::View::lines && request.options.profile.include_symbols.empty()) {
    fail("--lines needs a function: --lines=NAME");
  }
  request.sides = parse_sides(*operands);
  return request;
}

}  // namespace op
