#include <algorithm>

#include "libpp/output/text/symbol_table.h"
#include "libpp/output/text/text_report.h"

namespace op {
namespace {

class TreeWriter {
 public:
  TreeWriter(const Report& report, OutputStream& out)
      : report_(report),
        request_(report.request),
        tree_(build_tree_report(report.profile, {*request_.tree, request_.threshold.value_or(0),
                                                 request_.global_percent})),
        labels_(report.profile, request_.long_filenames),
        // Otherwise every tree of callers starts where its samples were taken.
        has_self_(request_.tree == TreeDirection::callees || report.profile.has_include_list()),
        out_(out) {}

  void write() {
    measure_columns();
    if (!request_.no_header) write_titles();
    for (const TreeReport::Row& row : tree_.rows) write_row(row);
  }

 private:
  ImageId image_of(const TreeReport::Row& row) const {
    return row.function ? report_.profile.function(*row.function).image : row.application;
  }

  // Unlike OProfile's tables these grow to fit, or the indentation would mislead.
  void measure_columns() {
    for (const TreeReport::Row& row : tree_.rows) {
      image_width_ = std::max(image_width_, labels_.image(image_of(row)).size() + 2);
      if (!row.function) continue;
      address_digits_ =
          std::max(address_digits_, address_digits(report_.profile.function(*row.function)));
      if (request_.debug_info) {
        location_width_ = std::max(location_width_, labels_.location(*row.function).size() + 2);
      }
    }
    for (const Amounts::Entry& entry : tree_.totals) {
      count_width_ = std::max(count_width_, std::to_string(entry.amount.samples).size() + 2);
    }
  }

  void write_titles() {
    write_heading(report_, out_);
    if (request_.show_address) out_.field("vma", address_digits_ + 1);
    for (size_t i = 0; i < report_.profile.selection().classes.size(); ++i) {
      out_.field("total", count_width_);
      out_.field("total %", FieldWriter::kNumberWidth);
      if (!has_self_) continue;
      out_.field("self", count_width_);
      out_.field("self %", FieldWriter::kNumberWidth);
    }
    if (request_.debug_info) out_.field("linenr info", location_width_);
    out_.field("image name", image_width_);
    out_.line("symbol name");
  }

  void write_row(const TreeReport::Row& row) {
    if (request_.show_address) {
      const uint64_t address =
          row.function ? report_.profile.function(*row.function).address.value : 0;
      out_.append(fmt::format("{:0{}x} ", address, address_digits_));
    }
    for (ClassId id = 0; id < report_.profile.selection().classes.size(); ++id) {
      out_.number(row.total[id].samples, count_width_);
      out_.share(row.total[id], tree_.totals[id]);
      if (!has_self_) continue;
      out_.number(row.self[id].samples, count_width_);
      out_.share(row.self[id], tree_.totals[id]);
    }
    if (request_.debug_info) {
      out_.field(row.function ? labels_.location(*row.function) : "", location_width_);
    }
    out_.field(labels_.image(image_of(row)), image_width_);
    out_.blanks(size_t{2} * row.depth);
    if (!row.function) return out_.line("[" + labels_.image(row.application) + "]");
    out_.append(labels_.function(*row.function));
    const bool inlined = report_.profile.function(*row.function).kind == Function::Kind::inlined;
    out_.line(inlined ? " [inlined]" : "");
  }

  const Report& report_;
  const ReportRequest& request_;
  const TreeReport tree_;
  RowLabels labels_;
  bool has_self_;
  int address_digits_ = 8;
  size_t count_width_ = FieldWriter::kNumberWidth;
  size_t location_width_ = sizeof "linenr info ";
  size_t image_width_ = sizeof "image name ";
  FieldWriter out_;
};

}  // namespace

void write_tree_text(const Report& report, OutputStream& stream) {
  TreeWriter(report, stream).write();
}

}  // namespace op
