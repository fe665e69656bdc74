#include "utils/opreport/command_line.h"

#include "libop/base/program/program.h"
#include "libop/base/text.h"
#include "libpp/output/formats.h"

namespace op {
namespace {

constexpr char kReportSummary[] =
    "Shows where the samples of a session fell: by binary, function, address or call.";

constexpr char kReportExamples[] =
    "opreport                        every binary that ran\n"
    "opreport -l ./a.out             the functions of one program\n"
    "opreport -l --inclusive         also with their callees (record with operf -g)\n"
    "opreport --tree -t 1 --inline   the call tree down to 1%, with inlined functions\n"
    "opreport --tree=callers -i malloc\n"
    "opreport --by=process -l        each process, and its top functions\n"
    "opreport --locks                who waited for which lock (record with operf --wall)\n"
    "opreport -l state:blocked wait:disk\n"
    "opreport -l time:03:10..03:15   what ran then\n"
    "opreport -l { session:previous } { session:current }\n"
    "opreport -o profile.html        a page to explore; the ending picks the format\n"
    "\n"
    "A profile specification is made of image names and of archive:DIR, session:LIST,\n"
    "session-exclude:LIST, image:LIST, image-exclude:LIST, lib-image:LIST,\n"
    "lib-image-exclude:LIST, event:NAME, count:N, unit-mask:N, cpu:LIST, tgid:LIST, tid:LIST,\n"
    "thread:GLOB, command:GLOB, run:LIST, session-dir:DIR and time:FROM..TO.\n"
    "\n"
    "Text takes every option for views, columns and order. Another format says which of those\n"
    "given have no effect on it.";

void choose_format_name(ReportRequest& request, const std::string& name) {
  if (!request.format.empty() && request.format != name) {
    fail("the format is {} already", printable(request.format));
  }
  request.format = name;
}

void declare_classic_options(Options& options, ReportRequest& request, double& threshold) {
  options.flag({"symbols", 'l'}, "list functions", request.symbols);
  options.flag({"callgraph", 'c'}, "list each function's callers and callees", request.call_graph);
  options.flag({"details", 'd'}, "list each function's sampled addresses", request.details);
  options.flag({"debug-info", 'g'}, "show source files and lines", request.debug_info);
  options.flag({"show-address", 'w'}, "show each function's address", request.show_address);
  options.flag({"accumulated", 'a'}, "show running sums", request.accumulated);
  options.flag({"global-percent", '%'}, "take every percentage of the whole profile",
               request.global_percent);
  options.flag({"long-filenames", 'f'}, "show whole paths", request.long_filenames);
  options.flag({"no-header", 'n'}, "leave out the heading and the titles", request.no_header);
  options.flag({"xml", 'X'}, "write XML, which has its own order",
               [&request] { choose_format_name(request, "xml"); });
  options.value({"output-file", 'o'}, "FILE", "write to FILE; a known ending picks the format",
                request.output_file);
  options.value({"sort", 's'}, "KEYS",
                "sort functions by vma, sample, symbol, debug, image, app-name or total",
                [&request](const std::string& list) {
                  for (const std::string& word : split(list)) {
                    request.sort_keys.push_back(parse_sort_key(word));
                  }
                });
  options.flag({"reverse-sort", 'r'}, "reverse the order", request.reverse_sort);
  declare_threshold_option(options, "leave out rows with less than this share", threshold);
  declare_symbol_options(options, request.profile);
  declare_dependent_option(options, request.profile);
  declare_session_options(options, request.profile);
}

void declare_added_options(Options& options, ReportRequest& request) {
  options.flag({"inclusive"}, "add each function's total: itself and its callees",
               request.inclusive);
  options.optional_value({"tree"}, "callers", "show the call tree, or the inverted one",
                         [&request](const std::string& word) {
                           if (!word.empty() && word != "callees" && word != "callers") {
                             fail("\"{}\" is neither callees nor callers", printable(word));
                           }
                           request.tree =
                               word == "callers" ? TreeDirection::callers : TreeDirection::callees;
                         });
  options.flag({"inline"}, "give inlined functions frames of their own", request.inline_frames);
  options.flag({"locks"}, "rank the locks of an operf --wall profile, and find deadlocks",
               request.locks);
  declare_idle_option(options, request.profile);
  options.flag({"stats"}, "show how it was recorded and where every sample went", request.stats);
  std::string names;
  for (const Format& format : formats()) names.append(names.empty() ? "" : ", ") += format.name;
  options.value({"format"}, "FORMAT", "one of " + names,
                [&request](const std::string& name) { choose_format_name(request, name); });
  declare_separate_option(options, request.profile);
  declare_debuginfod_option(options, request.profile);
  declare_interpreter_option(options, request.profile);
  options.flag({"no-source"}, "html: leave source code out of the page", request.no_source);
  options.list({"search-dirs"}, "DIRS", "html: where to look for source files",
               request.search_dirs);
  options.list({"base-dirs"}, "DIRS", "html: prefixes to strip from source paths before searching",
               request.base_dirs);
}

void declare_reading_options(Options& options, ReportRequest& request) {
  options.list({"by"}, "LIST",
               "rank by process, thread, cpu, application, binary, time or another dimension; with "
               "-l, the top functions of each",
               request.by);
  options.flag({"collapse-recursion"}, "fold a tree's repeated calls into their first",
               request.collapse_recursion);
  declare_own_lines_options(options, request.profile);
}

}  // namespace

std::optional<ReportRequest> parse_report_command(const Arguments& arguments) {
  ReportRequest request{.arguments = arguments};
  double threshold = -1;
  Options options({"opreport", "[profile specification]", kReportSummary, kReportExamples});
  declare_classic_options(options, request, threshold);
  options.begin_additions();
  declare_added_options(options, request);
  options.begin_additions();
  declare_reading_options(options, request);
  declare_command_lines_option(options, request.profile);

  std::optional<Arguments> operands = options.parse(bind_options_to_sides(arguments, print_notice));
  if (!operands) return std::nullopt;
  request.specification = std::move(*operands);
  if (threshold >= 0) request.threshold = threshold;
  return request;
}

}  // namespace op
