#include <unistd.h>

#include <cstdlib>

#include "libop/base/program/program.h"
#include "libop/base/text.h"
#include "libpp/output/annotate/annotate.h"

namespace op {
namespace {

bool wants_color(std::string_view when) {
  if (when.empty() || when == "always") return true;
  if (when == "never") return false;
  if (when != "auto") fail("\"{}\" is not one of auto, always, never", printable(when));
  const char* no_color = std::getenv("NO_COLOR");
  const char* terminal = std::getenv("TERM");
  return isatty(STDOUT_FILENO) != 0 && (no_color == nullptr || *no_color == '\0') &&
         (terminal == nullptr || std::string_view(terminal) != "dumb");
}

void declare_oprofile_options(Options& options, AnnotateRequest& request) {
  AnnotationOptions& wanted = request.options;
  options.flag({"source", 's'}, "annotate source lines", request.source);
  options.flag({"assembly", 'a'}, "annotate instructions; with -s, among their source lines",
               request.assembly);
  options.value({"output-dir", 'o'}, "DIR", "write one annotated file for each source file there",
                request.output_dir);
  options.list({"search-dirs", 'd'}, "DIRS", "where to look for source", wanted.search.search_dirs);
  options.list({"base-dirs", 'b'}, "DIRS", "prefixes to strip from source paths before the search",
               wanted.search.base_dirs);
  options.list({"include-file"}, "GLOBS", "only these source files", wanted.files.include);
  options.list({"exclude-file"}, "GLOBS", "leave out these source files", wanted.files.exclude);
  options.value({"objdump-params"}, "TEXT", "objdump's -M, -l, -S and -C, for --assembly",
                [&wanted](const std::string& text) {
                  for (const std::string& word : apply_objdump_parameters(text, wanted)) {
                    print_notice(fmt::format(
                        "warning: --objdump-params does not take {}, only -M, -l, -S and -C.",
                        printable(word)));
                  }
                });
  declare_threshold_option(options, "leave out files, or with -a functions, below this share",
                           wanted.threshold);
  declare_symbol_options(options, request.profile);
  declare_dependent_option(options, request.profile);
  declare_session_options(options, request.profile);
}

void declare_additions(Options& options, AnnotateRequest& request) {
  options.begin_additions();
  options.value({"context"}, "N", "show only lines with samples, and N lines around them",
                [&request](const std::string& text) {
                  request.style.context = parse_number<uint32_t>(text);
                  if (!request.style.context)
                    fail("\"{}\" is not a number of lines", printable(text));
                });
  options.flag({"inclusive"}, "charge each call, inlined or not, with what it costs",
               request.inclusive);
  options.flag({"intel"}, "Intel syntax for x86 instructions",
               [&request] { apply_objdump_parameters("-Mintel", request.options); });
  options.optional_value(
      {"color"}, "WHEN", "color hot lines: auto (the default), always or never",
      [&request](const std::string& when) { request.style.color = wants_color(when); });
  declare_separate_option(options, request.profile);
  declare_idle_option(options, request.profile);
  declare_debuginfod_option(options, request.profile);
  declare_interpreter_option(options, request.profile);
  options.begin_additions();
  declare_own_lines_options(options, request.profile);
}

int run_opannotate(const Arguments& arguments) {
  Options options({.name = "opannotate",
                   .operands = "[profile specification]",
                   .summary = "Shows the samples of each source line or instruction.",
                   .examples =
                       "opannotate -s --context=3 ./a.out    the hot lines of a program\n"
                       "opannotate -sa -i solve              one function's instructions\n"
                       "opannotate -s --inclusive            what each call costs\n"
                       "opannotate -s --own-lines            library code on your own lines\n"
                       "opannotate -s -o annotated           a tree of annotated files\n"});
  AnnotateRequest request{.arguments = arguments, .style = {.color = wants_color("auto")}};
  declare_oprofile_options(options, request);
  declare_additions(options, request);
  const std::optional<Arguments> operands = options.parse(arguments);
  if (!operands) return 0;
  request.specification = *operands;
  annotate(request, print_result, print_notice);
  return 0;
}

}  // namespace
}  // namespace op

int main(int argc, char** argv) {
  return op::run_main("opannotate", argc, argv, op::run_opannotate);
}
