#include <algorithm>

#include "libop/base/text.h"
#include "libpp/output/groups/group_views.h"
#include "libpp/output/text/columns.h"
#include "libpp/report/heading.h"
#include "libpp/report/measure.h"
#include "libpp/select/classes.h"

namespace op {
namespace {

constexpr size_t kTopFunctions = 5;
constexpr size_t kFunctionIndent = 4;

class GroupTextWriter {
 public:
  // `labels` is null if no functions are listed.
  GroupTextWriter(const Selection& selection, const ReportRequest& request,
                  const GroupReport& groups, RowLabels* labels, OutputStream& out)
      : selection_(selection),
        request_(request),
        groups_(groups),
        labels_(labels),
        measures_(class_measures(selection)),
        out_(out) {}

  void write() {
    column_dimension(selection_);  // refuses columns in two dimensions
    measure_columns();
    if (!request_.no_header) write_titles();
    for (const GroupReport::Row& row : groups_.rows) {
      write_amounts(row.amounts, groups_.totals);
      for (size_t column = 0; column < widths_.size(); ++column) {
        out_.field(text_of(row, column), widths_[column]);
      }
      out_.end_line();
      if (labels_ != nullptr) write_functions(row);
    }
  }

 private:
  std::string text_of(const GroupReport::Row& row, size_t column) const {
    const DimensionValue& value = groups_.keys.values(row.group)[column];
    const std::string text = value.index() == 0 ? "" : printable(Dimension().show(value));
    return text.empty() ? "-" : text;
  }

  std::span<const GroupReport::FunctionRow> shown_functions(const GroupReport::Row& row) const {
    const size_t all = row.functions.size();
    // A line that stood for one function would save nothing.
    return {row.functions.data(),
            request_.threshold || all <= kTopFunctions + 1 ? all : kTopFunctions};
  }

  ImageId image_of(const GroupReport::FunctionRow& row) const {
    return labels_->profile().function(row.function).image;
  }

  void measure_columns() {
    for (const std::string& title : groups_.keys.columns()) widths_.push_back(title.size() + 2);
    for (const GroupReport::Row& row : groups_.rows) {
      for (size_t column = 0; column < widths_.size(); ++column) {
        widths_[column] = std::max(widths_[column], text_of(row, column).size() + 2);
      }
      for (const GroupReport::FunctionRow& function : shown_functions(row)) {
        image_width_ = std::max(image_width_, labels_->image(image_of(function)).size() + 2);
      }
    }
    for (const Amounts::Entry& entry : groups_.totals) {
      const Measure& measure = measures_[entry.sample_class];
      count_width_ = std::max(
          {count_width_, measure.text(entry.amount).size() + 2, measure.title().size() + 2});
    }
  }

  void write_titles() {
    for (const std::string& line : heading_lines(selection_)) out_.line(line);
    write_amount_titles();
    for (size_t column = 0; column < widths_.size(); ++column) {
      out_.field(printable(groups_.keys.columns()[column]), widths_[column]);
    }
    out_.end_line();
    if (labels_ == nullptr) return;
    out_.blanks(kFunctionIndent);
    write_amount_titles();
    for (size_t i = 0; request_.inclusive && i < measures_.size(); ++i) {
      out_.field("total", count_width_);
      out_.field("total %", FieldWriter::kNumberWidth);
    }
    out_.field("image name", image_width_);
    out_.line("symbol name");
  }

  void write_amount_titles() {
    for (const Measure& measure : measures_) {
      out_.field(measure.title(), count_width_);
      out_.field("%", FieldWriter::kNumberWidth);
    }
  }

  void write_amounts(const Amounts& amounts, const Amounts& whole) {
    for (ClassId id = 0; id < measures_.size(); ++id) {
      out_.field(measures_[id].text(amounts[id]), count_width_);
      out_.share(amounts[id], whole[id]);
    }
  }

  void write_functions(const GroupReport::Row& group) {
    const Amounts& whole = request_.global_percent ? groups_.totals : group.amounts;
    const auto shown = shown_functions(group);
    for (const GroupReport::FunctionRow& row : shown) {
      out_.blanks(kFunctionIndent);
      write_amounts(row.self, whole);
      if (request_.inclusive) write_amounts(row.total, whole);
      out_.field(labels_->image(image_of(row)), image_width_);
      out_.line(labels_->function(row.function));
    }
    if (shown.size() == group.functions.size()) return;
    Amounts rest;
    for (size_t i = shown.size(); i < group.functions.size(); ++i) rest += group.functions[i].self;
    out_.blanks(kFunctionIndent);
    write_amounts(rest, whole);
    const size_t totals = request_.inclusive ? measures_.size() : 0;
    out_.blanks(totals * (count_width_ + FieldWriter::kNumberWidth) + image_width_);
    out_.line(fmt::format("({} more functions)", group.functions.size() - shown.size()));
  }

  const Selection& selection_;
  const ReportRequest& request_;
  const GroupReport& groups_;
  RowLabels* labels_;
  std::vector<Measure> measures_;
  std::vector<size_t> widths_;  // of the keys' columns
  size_t count_width_ = FieldWriter::kNumberWidth;
  size_t image_width_ = sizeof "image name ";
  FieldWriter out_;
};

void write_unnamed_groups(const Selection& selection, const ReportRequest& request,
                          OutputStream& out) {
  const GroupReport groups = build_group_report(selection, group_options(request));
  GroupTextWriter(selection, request, groups, nullptr, out).write();
}

void write_named_groups(const Report& report, OutputStream& out) {
  const ReportRequest& request = report.request;
  const Selection& selection = report.profile.selection();
  if (!lists_functions_of_groups(request)) return write_unnamed_groups(selection, request, out);
  const GroupReport groups = build_group_report(report.profile, group_options(request));
  RowLabels labels(report.profile, request.long_filenames);
  GroupTextWriter(selection, request, groups, &labels, out).write();
}

}  // namespace

FormatView group_text_view() {
  using namespace flag;
  return {.view = View::groups,
          .chosen_by = kBy,
          .takes = kSymbols | kInclusive | kInline | kOwnLines | kGlobalPercent | kLongNames |
                   kNoHeader | kReverse | kThreshold | kStats,
          .write = write_named_groups,
          .write_unnamed = write_unnamed_groups};
}

}  // namespace op
