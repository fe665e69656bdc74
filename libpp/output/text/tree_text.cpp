#include <algorithm>

#include "libpp/output/text/size_notice.h"
#include "libpp/output/text/symbol_table.h"
#include "libpp/output/text/text_report.h"

namespace op {
namespace {

class TreeWriter {
 public:
  TreeWriter(const Report& report, OutputStream& out)
      : report_(report),
        request_(report.request),
        tree_(report.profile, {*request_.tree, request_.threshold.value_or(0),
                               request_.global_percent, request_.collapse_recursion}),
        measures_(class_measures(report.profile.selection())),
        labels_(report.profile, request_.long_filenames),
        // Otherwise every tree of callers starts where its samples were taken.
        has_self_(request_.tree == TreeDirection::callees || report.profile.has_include_list()),
        out_(out) {}

  void write() {
    measure_columns();
    announce_if_huge(report_, name_bytes_ + rows_ * width_before_names(),
                     "-t 1 leaves out branches under 1%, and -c shows each function once however "
                     "deep it recurs.");
    if (!request_.no_header) write_titles();
    tree_.walk([&](const TreeReport::Row& row) {
      write_row(row);
      return true;
    });
  }

 private:
  ImageId image_of(const TreeReport::Row& row) const {
    return row.function ? report_.profile.function(*row.function).image : row.application;
  }

  // Unlike OProfile's tables these grow to fit, or the indentation would mislead.
  void measure_columns() {
    tree_.walk([&](const TreeReport::Row& row) {
      ++rows_;
      image_width_ = std::max(image_width_, labels_.image(image_of(row)).size() + 2);
      if (!row.function) return true;
      name_bytes_ += size_t{2} * row.depth + labels_.function(*row.function).size() + 1;
      address_digits_ =
          std::max(address_digits_, address_digits(report_.profile.function(*row.function)));
      if (request_.debug_info) {
        location_width_ = std::max(location_width_, labels_.location(*row.function).size() + 2);
      }
      return true;
    });
    for (const Amounts::Entry& entry : tree_.totals()) {
      const Measure& measure = measures_[entry.sample_class];
      count_width_ = std::max({count_width_, measure.text(entry.amount).size() + 2,
                               count_title("total", measure).size() + 2});
    }
  }

  size_t width_before_names() const {
    return measures_.size() * (has_self_ ? 2 : 1) * (count_width_ + FieldWriter::kNumberWidth) +
           (request_.show_address ? address_digits_ + 1 : 0) +
           (request_.debug_info ? location_width_ : 0) + image_width_;
  }

  static std::string count_title(const std::string& kind, const Measure& measure) {
    return measure.is_weight() ? fmt::format("{} {}", kind, measure.text_unit()) : kind;
  }

  void write_titles() {
    write_heading(report_, out_);
    if (request_.show_address) out_.field("vma", address_digits_ + 1);
    for (const Measure& measure : measures_) {
      out_.field(count_title("total", measure), count_width_);
      out_.field("total %", FieldWriter::kNumberWidth);
      if (!has_self_) continue;
      out_.field(count_title("self", measure), count_width_);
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
    for (ClassId id = 0; id < measures_.size(); ++id) {
      out_.field(measures_[id].text(row.total[id]), count_width_);
      out_.share(row.total[id], tree_.totals()[id]);
      if (!has_self_) continue;
      out_.field(measures_[id].text(row.self[id]), count_width_);
      out_.share(row.self[id], tree_.totals()[id]);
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
  std::vector<Measure> measures_;
  RowLabels labels_;
  bool has_self_;
  uint64_t rows_ = 0;
  uint64_t name_bytes_ = 0;  // with their indentation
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
