#include "libop/base/text.h"
#include "libpp/output/text/columns.h"
#include "libpp/output/text/text_report.h"
#include "libpp/report/heading.h"
#include "libpp/report/summary_report.h"
#include "libpp/select/classes.h"
#include "libpp/select/image_patterns.h"

namespace op {
namespace {

constexpr size_t kClassLabelWidth = 17;

std::vector<std::string> summary_titles(const Selection& selection) {
  const Dimension& columns = column_dimension(selection);
  std::vector<std::string> lines(3);
  for (const ClassKey& sample_class : selection.classes) {
    std::string label = class_label(selection, sample_class, columns);
    if (label.size() > kClassLabelWidth) label = label.substr(0, kClassLabelWidth - 3) + "...";
    lines[0] += fmt::format("{:>{}}|", label, kClassLabelWidth);
    lines[1] += "  samples|      %|";
    lines[2].append(kClassLabelWidth + 1, '-');
  }
  return lines;
}

}  // namespace

void write_summary_text(const Selection& selection, const ReportRequest& request,
                        OutputStream& stream) {
  const std::vector<std::string> titles = summary_titles(selection);
  const SummaryReport summary =
      build_summary(selection, request.threshold.value_or(0), request.reverse_sort);
  FieldWriter out(stream);
  const auto write_titles = [&](const std::string& indent) {
    if (request.no_header) return;
    for (const std::string& line : titles) out.line(indent + line);
  };
  const auto write_row = [&](ImageId image, const Amounts& amounts, const Amounts& whole) {
    for (ClassId id = 0; id < selection.classes.size(); ++id) {
      out.append(fmt::format("{:>9} {} ", amounts[id].samples,
                             percent_text(percent(amounts[id], whole[id]))));
    }
    out.line(printable(image_name(selection.profile.images[image], request.long_filenames)));
  };

  if (!request.no_header) {
    for (const std::string& line : heading_lines(selection)) out.line(line);
  }
  write_titles("");
  for (const SummaryReport::Application& application : summary.applications) {
    write_row(application.image, application.amounts, summary.totals);
    if (!application.parts.empty()) write_titles("\t");
    for (const SummaryReport::Part& part : application.parts) {
      out.append("\t");
      write_row(part.image, part.amounts,
                request.global_percent ? summary.totals : application.amounts);
    }
  }
}

}  // namespace op
