#include "libop/base/text.h"
#include "libpp/output/text/columns.h"
#include "libpp/output/text/text_report.h"
#include "libpp/report/heading.h"
#include "libpp/report/measure.h"
#include "libpp/report/views/summary_report.h"
#include "libpp/select/classes.h"
#include "libpp/select/image_patterns.h"

namespace op {
namespace {

constexpr size_t kSummaryCountWidth = 9;
constexpr size_t kSummaryShareWidth = 8;

struct SummaryColumn {
  Measure measure;
  size_t width;  // of its counts
};

std::vector<SummaryColumn> summary_columns(const Selection& selection, const Amounts& totals) {
  std::vector<SummaryColumn> columns;
  for (const Measure& measure : class_measures(selection)) {
    const Amount total = totals[static_cast<ClassId>(columns.size())];
    columns.push_back(
        {measure, kSummaryCountWidth + measure.extra_width(total, kSummaryCountWidth)});
  }
  return columns;
}

std::vector<std::string> summary_titles(const Selection& selection,
                                        const std::vector<SummaryColumn>& columns) {
  const Dimension& dimension = column_dimension(selection);
  std::vector<std::string> lines(3);
  for (ClassId id = 0; id < columns.size(); ++id) {
    const size_t width = columns[id].width + kSummaryShareWidth;
    std::string label = class_label(selection, selection.classes[id], dimension);
    if (label.size() > width) {
      size_t kept = width - 3;
      while ((label[kept] & 0xc0) == 0x80) --kept;  // not inside a character
      label = label.substr(0, kept) + "...";
    }
    lines[0] += fmt::format("{:>{}}|", label, width);
    lines[1] += fmt::format("{:>{}}|      %|", columns[id].measure.title(), columns[id].width);
    lines[2].append(width + 1, '-');
  }
  return lines;
}

}  // namespace

void write_summary_text(const Selection& selection, const ReportRequest& request,
                        OutputStream& stream) {
  const SummaryReport summary =
      build_summary(selection, request.threshold.value_or(0), request.reverse_sort);
  const std::vector<SummaryColumn> columns = summary_columns(selection, summary.totals);
  const std::vector<std::string> titles = summary_titles(selection, columns);
  FieldWriter out(stream);
  const auto write_titles = [&](const std::string& indent) {
    if (request.no_header) return;
    for (const std::string& line : titles) out.line(indent + line);
  };
  const auto write_row = [&](ImageId image, const Amounts& amounts, const Amounts& whole) {
    for (ClassId id = 0; id < selection.classes.size(); ++id) {
      out.append(fmt::format("{:>{}} {} ", columns[id].measure.text(amounts[id]), columns[id].width,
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
