#include "libpp/output/annotate/annotate.h"

#include <absl/strings/str_join.h>

#include <algorithm>

#include "libop/base/text.h"
#include "libpp/output/annotate/assembly_text.h"
#include "libpp/output/annotate/source_text.h"
#include "libpp/report/annotate/source_origin.h"
#include "libpp/report/heading.h"
#include "libpp/report/notices.h"
#include "libpp/report/views/call_paths.h"
#include "libpp/select/classes.h"

namespace op {
namespace {

using AnnotationPrinter = std::function<void(std::string_view)>;

void check_annotate_request(const AnnotateRequest& request) {
  if (!request.source && !request.assembly) fail("you must specify --source, --assembly or both");
  if (!request.output_dir.empty() && !request.source) {
    fail("--output-dir is meaningless without --source");
  }
  if (!request.output_dir.empty() && request.style.context) {
    fail("--context leaves lines out, but --output-dir keeps line numbers; choose one");
  }
}

ResolveOptions annotation_needs(const AnnotateRequest& request) {
  const AnnotationOptions& options = request.options;
  SymbolDetail detail = SymbolDetail::functions;
  if (request.source || options.interleave_source || options.line_numbers) {
    detail = SymbolDetail::lines;
  }
  if (request.source && request.inclusive) detail = SymbolDetail::inline_chains;
  return {.callers = request.inclusive,
          .detail = detail,
          .finds_inlined = true,
          .ending = Ending::own_caller};
}

std::string annotation_preamble(const AnnotateRequest& request, const Selection& selection,
                                bool of_assembly) {
  const AnnotationOptions& options = request.options;
  std::vector<std::string> lines = {
      printable(fmt::format("Command line: opannotate {} ", absl::StrJoin(request.arguments, " "))),
      "", "Interpretation of command line:",
      of_assembly ? "Output annotated assembly listing with samples"
                  : "Output annotated source file with samples"};
  const auto add_globs = [&](const char* title, const std::vector<std::string>& globs) {
    if (!globs.empty()) lines.push_back(title + printable(absl::StrJoin(globs, ", ")));
  };
  add_globs("Output files that match ", options.files.include);
  add_globs("Leave out files that match ", options.files.exclude);
  if (options.threshold > 0) {
    lines.push_back(fmt::format("Output {} with at least {}% of the samples",
                                of_assembly ? "functions" : "files", options.threshold));
  } else if (!of_assembly && options.files.include.empty() && options.files.exclude.empty()) {
    lines.emplace_back("Output all files");
  }
  if (request.inclusive) lines.emplace_back("Counts include the samples of what is called");
  if (request.profile.own_lines.value_or(OwnLines::none) != OwnLines::none) {
    lines.emplace_back("Library code is charged to the line that called it");
  }
  lines.emplace_back();
  for (std::string& line : heading_lines(selection)) lines.push_back(std::move(line));
  return comment_block(lines);
}

// Each gives whether it annotated anything.
bool show_source(const ResolvedProfile& profile, const AnnotateRequest& request,
                 const AnnotationPrinter& print, const Notify& notify) {
  const std::vector<AnnotatedFile> files = annotate_source(profile, request.options);
  for (const std::string& notice : source_notices(files, profile.totals())) notify(notice);
  const auto is_found = [](const AnnotatedFile& file) { return file.source.has_value(); };
  if (std::none_of(files.begin(), files.end(), is_found)) return false;

  const std::string preamble = annotation_preamble(request, profile.selection(), false);
  if (!request.output_dir.empty()) {
    write_source_tree(profile, files, preamble, request.output_dir);
    return true;
  }
  print(preamble);
  const Margin margin(profile, request.style);
  for (const AnnotatedFile& file : files) print(format_source(profile, file, margin));
  return true;
}

bool show_assembly(const ResolvedProfile& profile, const AnnotateRequest& request,
                   const AnnotationPrinter& print, const Notify& notify) {
  const Margin margin(profile, request.style);
  AssemblyFormatter formatter(profile, request.options, margin, notify);
  const std::string preamble = annotation_preamble(request, profile.selection(), true);
  std::optional<ImageId> current;
  const auto show = [&](const AnnotatedFunction& function) {
    const ImageId image = profile.function(function.function).image;
    if (std::exchange(current, image) != image) print(preamble);
    print(formatter.format(function));
  };
  annotate_assembly(profile, request.options, show, notify);
  return current.has_value();
}

[[noreturn]] void fail_nothing_annotated(const AnnotateRequest& request) {
  const AnnotationOptions& options = request.options;
  const ProfileRequest& profile = request.profile;
  if (options.threshold > 0 || !options.files.include.empty() || !options.files.exclude.empty() ||
      !profile.include_symbols.empty() || !profile.exclude_symbols.empty()) {
    fail("nothing that can be annotated passes the threshold and the symbol and file filters");
  }
  if (request.assembly) fail("no sampled function could be disassembled");
  fail(
      "no source could be annotated. It takes a program built with -g, and its source files; "
      "--assembly takes neither.");
}

}  // namespace

void annotate(const AnnotateRequest& given, const AnnotationPrinter& print, const Notify& notify) {
  check_annotate_request(given);
  const ResolvedProfile profile = load_profile(parse_specification(given.specification),
                                               given.profile, annotation_needs(given), notify);
  const Selection& selection = profile.selection();
  column_dimension(selection);  // refuses columns in two dimensions
  if (given.inclusive && !has_stacks(selection.profile)) {
    notify(
        "warning: the session has no stacks, so only inlined calls are charged. Record with operf "
        "-g.");
  }

  AnnotateRequest request = given;
  request.options.interleave_source |= request.source;
  add_source_roots(request.options.search, selection, request.profile.root);
  bool annotated = false;
  if (!request.assembly || !request.output_dir.empty()) {
    annotated = show_source(profile, request, print, notify);
  }
  if (request.assembly) annotated |= show_assembly(profile, request, print, notify);

  tell_of_profile(profile, request.profile.verbose, notify);
  if (!annotated) fail_nothing_annotated(request);
}

}  // namespace op
