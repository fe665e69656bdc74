#include <absl/strings/str_join.h>

#include "libpp/output/changes/change_pictures.h"
#include "libpp/output/html/page.h"
#include "libpp/report/notices.h"

namespace op {
namespace {

void write_page_of_diff(const Diff& diff, const ReportRequest& request, OutputStream& out,
                        const Notify& notify) {
  write_page({request, View::difference, diff.after.profile, &diff.before.profile, notify}, {}, out,
             &diff);
}

SideRequest side_in_braces(const Specification& specification) {
  return {.label = specification.words.empty() ? "session:current"
                                               : absl::StrJoin(specification.words, " "),
          .specification = specification};
}

}  // namespace

void write_changes_page(const DiffReport& report, OutputStream& out) {
  const ReportRequest request{.profile = report.request.options.profile,
                              .no_source = report.request.no_source,
                              .search_dirs = report.request.search_dirs,
                              .base_dirs = report.request.base_dirs};
  write_page_of_diff(report.diff, request, out, report.notify);
}

void write_comparison_page(const Comparison& comparison, const ReportRequest& request,
                           OutputStream& out, const Notify& notify) {
  const DiffOptions options{
      .profile = request.profile,
      .resolve = {
          .detail = request.inline_frames ? SymbolDetail::inline_chains : SymbolDetail::lines,
          .own_lines = OwnLines::inlined,
          .ending = Ending::state}};
  const Diff diff = load_diff({side_in_braces(comparison.baseline.value_or(Specification())),
                               side_in_braces(comparison.profile)},
                              options, notify);
  write_page_of_diff(diff, request, out, notify);
  for (const Side* side : {&diff.before, &diff.after}) {
    tell_of_profile(side->profile, request.profile.verbose, notify);
  }
}

}  // namespace op
