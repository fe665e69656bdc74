#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "libpp/output/text/columns.h"
#include "libpp/output/text/per_call.h"
#include "libpp/report/measure.h"
#include "libpp/report/views/difference.h"
#include "libpp/report/waiting/row_states.h"

namespace op {

// OProfile's table of functions, which -l, -d, -c and differences share.
class SymbolTableWriter {
 public:
  // The shares of one group of rows, and their running sum for --accumulated.
  struct Group {
    const Amounts& whole;
    Amounts so_far;
  };

  SymbolTableWriter(const Report& report, OutputStream& out);

  // Which columns there are depends on the rows, so each is announced before the heading.
  void expect(const ResolvedProfile& profile, const FlatRow& row);
  // `lines` is how many will follow.
  void heading(uint64_t lines);

  void row(const FlatRow& row, Group& group);
  void call(const FlatRow& other_end, const Amounts& amounts, Group& group, bool is_self);
  void detail(const Detail& detail, Group& group);
  void difference(const DifferenceReport& report, const DifferenceReport::Row& row, Group& group);
  void rule();

 private:
  void address(LinkAddress value);
  size_t count_width(ClassId sample_class, size_t usual = FieldWriter::kNumberWidth) const {
    return usual + extra_widths_[sample_class];
  }
  void count(ClassId sample_class, Amount amount, size_t usual_width = FieldWriter::kNumberWidth);
  void own_figures(ClassId sample_class, Amount amount, Group& group);
  void figures(const Amounts& amounts, const Amounts& total, Group& group);
  void change(double percent);
  void names(RowLabels& labels, const FlatRow& row);

  const Report& report_;
  const ReportRequest& request_;
  ClassId classes_;
  std::vector<Measure> measures_;     // by class
  std::vector<size_t> extra_widths_;  // of its counts
  PerCallColumns per_call_;
  RowLabels labels_;
  std::optional<RowLabels> baseline_labels_;
  std::optional<RowStates> states_;
  size_t state_width_ = sizeof "state ";
  bool has_addresses_;
  int address_digits_ = 8;
  bool has_images_ = false;
  bool has_applications_;
  FieldWriter out_;
};

// What the shares of whole functions are of.
const Amounts& shares_base(const Report& report);

// The heading above the titles, which says so if a view of stacks has none to show.
void write_heading(const Report& report, FieldWriter& out);

}  // namespace op
