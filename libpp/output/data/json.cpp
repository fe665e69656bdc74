#include "libpp/output/data/json.h"

#include <absl/strings/str_replace.h>

#include <nlohmann/json.hpp>

#include "libop/base/text.h"
#include "libpp/output/data/data_rows.h"
#include "libpp/output/parts.h"
#include "libpp/report/heading.h"
#include "libpp/select/classes.h"

namespace op {
namespace {

using OrderedJson = nlohmann::ordered_json;

constexpr int kJsonVersion = 1;

struct JsonField {
  OrderedJson operator()(std::monostate /*unknown*/) const { return nullptr; }
  OrderedJson operator()(const auto& value) const { return value; }
};

OrderedJson profile_as_json(const ResolvedProfile& profile) {
  const Selection& selection = profile.selection();
  OrderedJson events = OrderedJson::array();
  for (const MetricId event : sampled_metrics(selection)) {
    const Metric& info = selection.info.metrics[event];
    const Amount total = whole_metric(selection, event).of(profile.totals());
    events.push_back({{"name", printable(info.name)},
                      {"period", info.count},
                      {"unit", unit_name(info.unit)},
                      {"samples", total.samples},
                      {"weight", total.weight}});
  }
  const Ledger ledger = selection.info.ledger();
  return {{"target", profile_title(selection)},
          {"events", std::move(events)},
          {"lost_samples", ledger.without_intended_losses().total_lost()},
          {"cut_stacks", ledger.total_cut_stacks()}};
}

// The document is written member by member and row by row, so that no more than one is in memory.
class JsonRows final : public RowSink {
 public:
  JsonRows(const Report& report, OutputStream& out) : report_(report), out_(out) {}

  void begin(std::string_view kind, const std::vector<std::string>& columns) override {
    columns_ = columns;
    out_.write("{\n");
    member("version", kJsonVersion);
    member("report", kind);
    member("profile", profile_as_json(report_.profile));
    if (report_.baseline) member("baseline", profile_as_json(*report_.baseline));
    out_.write("  \"rows\": [");
  }

  void row(const std::vector<DataValue>& values) override {
    for (size_t i = 0; i < values.size(); ++i)
      row_[columns_[i]] = std::visit(JsonField(), values[i]);
    out_.print("{}\n    {}", std::exchange(has_rows_, true) ? "," : "", indented(row_, "\n    "));
  }

  void end() { out_.write(has_rows_ ? "\n  ]\n}\n" : "]\n}\n"); }

 private:
  static std::string indented(const OrderedJson& value, const char* line_start) {
    return absl::StrReplaceAll(value.dump(2), {{"\n", line_start}});
  }

  void member(std::string_view name, const OrderedJson& value) {
    out_.print("  \"{}\": {},\n", name, indented(value, "\n  "));
  }

  const Report& report_;
  OutputStream& out_;
  std::vector<std::string> columns_;
  OrderedJson row_;
  bool has_rows_ = false;
};

void write_json(const Report& report, OutputStream& out) {
  JsonRows rows(report, out);
  write_data_rows(report, rows);
  rows.end();
}

}  // namespace

Format json_format() {
  return format_of_rows("json", ".json", 0, write_json);
}

}  // namespace op
