#include "libpp/output/json.h"

#include <nlohmann/json.hpp>

#include "libop/base/text.h"
#include "libpp/output/data_rows.h"
#include "libpp/output/viewer_support.h"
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
    const Amount total = amount_for_event(selection, profile.totals(), event);
    events.push_back({{"name", printable(info.name)},
                      {"period", info.count},
                      {"unit", unit_name(info.unit)},
                      {"samples", total.samples},
                      {"weight", total.weight}});
  }
  const Ledger ledger = selection.info.ledger();
  return {{"target", profile_title(selection)},
          {"events", std::move(events)},
          {"lost_samples", ledger.total_lost()},
          {"cut_stacks", ledger.total_cut_stacks()}};
}

}  // namespace

std::string write_json(const Report& report) {
  const DataRows table = build_data_rows(report);
  OrderedJson document = {{"version", kJsonVersion},
                          {"report", table.kind},
                          {"profile", profile_as_json(report.profile)}};
  if (report.baseline) document["baseline"] = profile_as_json(*report.baseline);
  OrderedJson& rows = document["rows"] = OrderedJson::array();
  for (const std::vector<DataValue>& values : table.rows) {
    OrderedJson& row = rows.emplace_back();
    for (size_t i = 0; i < values.size(); ++i) {
      row[std::string(table.columns[i])] = std::visit(JsonField(), values[i]);
    }
  }
  return document.dump(2) + '\n';
}

}  // namespace op
