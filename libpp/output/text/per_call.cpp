#include "libpp/output/text/per_call.h"

#include <algorithm>

#include "libop/base/text.h"
#include "libpp/report/counted_code.h"
#include "libpp/report/measure.h"
#include "libpp/report/wording.h"

namespace op {
namespace {

size_t per_call_width(const std::string& title) {
  return std::max(title.size() + 2, FieldWriter::kNumberWidth + 1);
}

}  // namespace

PerCallColumns::PerCallColumns(const Report& report) : is_inclusive_(report.request.inclusive) {
  const Selection& selection = report.profile.selection();
  std::vector<ClassId> of_calls;
  for (ClassId id = 0; id < selection.classes.size(); ++id) {
    const Metric& metric = metric_of_class(selection, id);
    if (counts_calls(metric)) of_calls.push_back(id);
    const bool is_cost = metric.unit == Unit::nanoseconds || !Measure(metric).is_weight();
    if (!is_cost || metric.combining != Combining::sum) continue;
    const std::string name = printable(metric.quantity.empty() ? metric.name : metric.quantity);
    columns_.push_back({id, metric.unit == Unit::nanoseconds, name + "/call"});
  }
  if (of_calls.size() == 1 && report.baseline == nullptr) {
    calls_ = of_calls.front();
  } else {
    columns_.clear();
  }
}

void PerCallColumns::write_titles(FieldWriter& out) const {
  for (const Column& column : columns_) out.field(column.title, per_call_width(column.title));
}

void PerCallColumns::write(const FlatRow& row, FieldWriter& out) const {
  for (const Column& column : columns_) {
    const uint64_t calls = row.self[calls_].weight;
    const uint64_t cost = (is_inclusive_ ? row.total : row.self)[column.sample_class].weight;
    std::string text = "-";
    if (calls != 0 && cost != 0) {
      const double each = static_cast<double>(cost) / static_cast<double>(calls);
      text =
          column.is_time ? short_duration(each) : fmt::format("{:.{}f}", each, each < 100 ? 2 : 0);
    }
    out.field(text, per_call_width(column.title));
  }
}

}  // namespace op
