#include "libpp/output/text/symbol_table.h"

#include <algorithm>
#include <cmath>

#include "libpp/output/text/size_notice.h"
#include "libpp/report/heading.h"

namespace op {
namespace {

constexpr size_t kAddressWidth = 9;
constexpr size_t kRunningCountWidth = 14;
constexpr size_t kRunningShareWidth = 11;
constexpr size_t kChangeWidth = 10;
constexpr size_t kLocationWidth = 28;
constexpr size_t kImageWidth = 25;
constexpr size_t kRuleWidth = 79;
constexpr size_t kUsualNameWidth = 40;

bool has_class_of_several_applications(const Selection& selection) {
  std::vector<std::optional<ImageId>> first(selection.classes.size());
  for (const Count& count : selection.profile.counts) {
    std::optional<ImageId>& seen = first[selection.class_of(count)];
    const ImageId application = selection.charged_application(count);
    if (seen.value_or(application) != application) return true;
    seen = application;
  }
  return false;
}

}  // namespace

void write_heading(const Report& report, FieldWriter& out) {
  for (const std::string& line : heading_lines(report.profile.selection())) out.line(line);
  if ((report.request.inclusive || report.request.tree) && !has_stacks(report.profile.profile())) {
    out.line("No whole call stacks were recorded; operf -g records them");
  }
}

SymbolTableWriter::SymbolTableWriter(const Report& report, OutputStream& out)
    : report_(report),
      request_(report.request),
      classes_(report.profile.selection().classes.size()),
      measures_(class_measures(report.profile.selection())),
      per_call_(report),
      labels_(report.profile, request_.long_filenames),
      has_addresses_(request_.show_address || request_.details),
      has_applications_(has_class_of_several_applications(report.profile.selection())),
      out_(out) {
  for (ClassId id = 0; id < classes_; ++id) {
    Amount largest = report.profile.totals_before_symbol_filter()[id];
    if (report.baseline != nullptr) largest += report.baseline->totals()[id];
    extra_widths_.push_back(measures_[id].extra_width(largest, FieldWriter::kNumberWidth - 2));
  }
  if (report.baseline == nullptr && RowStates::are_wanted(report.profile)) {
    states_.emplace(report.profile);
  }
  if (report.baseline == nullptr) return;
  baseline_labels_.emplace(*report.baseline, request_.long_filenames);
  has_applications_ |= has_class_of_several_applications(report.baseline->selection());
}

void SymbolTableWriter::expect(const ResolvedProfile& profile, const FlatRow& row) {
  const Function& function = profile.function(row.function);
  if (states_) state_width_ = std::max(state_width_, states_->of(row).size() + 2);
  has_images_ |= function.image != row.application;
  address_digits_ = std::max(address_digits_, address_digits(function));
  if (!row.details.empty() && row.details.back().address.value >> 32 != 0) address_digits_ = 16;
}

void SymbolTableWriter::heading(uint64_t lines) {
  const size_t figures = 2 + (request_.accumulated ? 3 : 0) + (request_.inclusive ? 2 : 0);
  announce_if_huge(report_,
                   lines * (classes_ * figures * FieldWriter::kNumberWidth + kUsualNameWidth),
                   "-t 1 leaves out what is under 1%, and -i chooses functions.");
  if (request_.no_header) return;
  write_heading(report_, out_);
  const auto title = [&](bool shown, std::string_view text, size_t width) {
    if (shown) out_.field(text, width);
  };
  const bool compares = report_.baseline != nullptr;
  title(has_addresses_, "vma", kAddressWidth);
  for (ClassId id = 0; id < classes_; ++id) {
    title(true, measures_[id].title(), count_width(id));
    title(request_.accumulated, fmt::format("cum. {}", measures_[id].title()),
          count_width(id, kRunningCountWidth));
    title(true, "%", FieldWriter::kNumberWidth);
    title(request_.accumulated, "cum. %", kRunningShareWidth);
    title(compares, "diff %", kChangeWidth);
    title(request_.inclusive, "total", count_width(id));
    title(request_.inclusive, "total %", FieldWriter::kNumberWidth);
    title(request_.inclusive && compares, "diff %", kChangeWidth);
  }
  per_call_.write_titles(out_);
  title(states_.has_value(), "state", state_width_);
  title(request_.debug_info, "linenr info", kLocationWidth);
  title(has_images_, "image name", kImageWidth);
  title(has_applications_, "app name", kImageWidth);
  out_.line("symbol name");
}

void SymbolTableWriter::row(const FlatRow& row, Group& group) {
  address(report_.profile.function(row.function).address);
  figures(row.self, row.total, group);
  per_call_.write(row, out_);
  if (states_) out_.field(states_->of(row), state_width_);
  names(labels_, row);
  out_.end_line();
}

void SymbolTableWriter::call(const FlatRow& other_end, const Amounts& amounts, Group& group,
                             bool is_self) {
  out_.blanks(2);
  address(report_.profile.function(other_end.function).address);
  figures(amounts, other_end.total, group);
  per_call_.write_dashes(out_);
  names(labels_, other_end);
  if (is_self) out_.append(" [self]");
  out_.end_line();
}

void SymbolTableWriter::detail(const Detail& detail, Group& group) {
  out_.blanks(2);
  address(detail.address);
  for (ClassId id = 0; id < classes_; ++id) {
    own_figures(id, detail.amounts[id], group);
    if (request_.inclusive) out_.blanks(count_width(id) + FieldWriter::kNumberWidth);
  }
  per_call_.write_dashes(out_);
  if (request_.debug_info) out_.append(labels_.location(detail.line));
  out_.end_line();
}

void SymbolTableWriter::difference(const DifferenceReport& report, const DifferenceReport::Row& row,
                                   Group& group) {
  const FlatRow& shown = row.after ? *row.after : *row.before;
  RowLabels& labels = row.after ? labels_ : *baseline_labels_;
  address(labels.profile().function(shown.function).address);
  for (ClassId id = 0; id < classes_; ++id) {
    if (row.after) {
      own_figures(id, shown.self[id], group);
    } else {
      count(id, shown.self[id]);
      if (request_.accumulated) out_.field("---", count_width(id, kRunningCountWidth));
      out_.field("---", FieldWriter::kNumberWidth);
      if (request_.accumulated) out_.field("---", kRunningShareWidth);
    }
    change(report.change(row, id));
    if (!request_.inclusive) continue;
    count(id, shown.total[id]);
    out_.field(row.after ? percent_text(percent(shown.total[id], group.whole[id])) : "---",
               FieldWriter::kNumberWidth);
    change(report.change(row, id, &FlatRow::total));
  }
  names(labels, shown);
  out_.end_line();
}

void SymbolTableWriter::rule() {
  out_.line(std::string(kRuleWidth, '-'));
}

void SymbolTableWriter::address(LinkAddress value) {
  if (!has_addresses_) return;
  out_.field(fmt::format("{:0{}x}", value.value, address_digits_), kAddressWidth);
}

void SymbolTableWriter::count(ClassId sample_class, Amount amount, size_t usual_width) {
  out_.field(measures_[sample_class].text(amount), count_width(sample_class, usual_width));
}

void SymbolTableWriter::own_figures(ClassId sample_class, Amount amount, Group& group) {
  const Amount whole = group.whole[sample_class];
  count(sample_class, amount);
  if (!request_.accumulated) return out_.share(amount, whole);
  group.so_far.add(sample_class, amount);
  count(sample_class, group.so_far[sample_class], kRunningCountWidth);
  out_.share(amount, whole);
  out_.share(group.so_far[sample_class], whole, kRunningShareWidth);
}

void SymbolTableWriter::figures(const Amounts& amounts, const Amounts& total, Group& group) {
  for (ClassId id = 0; id < classes_; ++id) {
    own_figures(id, amounts[id], group);
    if (!request_.inclusive) continue;
    count(id, total[id]);
    out_.share(total[id], shares_base(report_)[id]);
  }
}

void SymbolTableWriter::change(double percent) {
  out_.field(std::isfinite(percent) ? percent_text(percent, /*with_sign=*/true)
                                    : (percent > 0 ? "+++" : "---"),
             kChangeWidth);
}

void SymbolTableWriter::names(RowLabels& labels, const FlatRow& row) {
  if (request_.debug_info) out_.field(labels.location(row.function), kLocationWidth);
  if (has_images_) {
    out_.field(labels.image(labels.profile().function(row.function).image), kImageWidth);
  }
  if (has_applications_) out_.field(labels.image(row.application), kImageWidth);
  out_.append(labels.function(row.function));
}

const Amounts& shares_base(const Report& report) {
  // With a view of stacks, -i leaves 100% to what it names unless -% asks for the whole.
  return report.request.global_percent && report.profile.options().callers
             ? report.profile.totals_before_symbol_filter()
             : report.profile.totals();
}

}  // namespace op
