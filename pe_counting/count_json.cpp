#include <algorithm>
#include <nlohmann/json.hpp>

#include "libop/base/clock.h"
#include "libop/base/error.h"
#include "pe_counting/count_report.h"

namespace op {
namespace {

using CountJson = nlohmann::ordered_json;

constexpr int kCountJsonVersion = 1;

template <typename T>
CountJson value_or_null(const std::optional<T>& value) {
  return value ? CountJson(*value) : CountJson();
}

const char* row_key(CountRows separation) {
  return separation == CountRows::by_cpu ? "cpu" : "tid";
}

// A count in its row's unit.
CountJson quantity_json(const CountReport::Row& row, const std::optional<uint64_t>& count) {
  if (!count || !row.scale) return value_or_null(count);
  return static_cast<double>(*count) * *row.scale;
}

CountJson count_row_json(const CountReport& report, const CountReport::Row& row) {
  CountJson object;
  object["event"] = row.label;
  if (report.separation != CountRows::total) object[row_key(report.separation)] = row.id;
  object["count"] = quantity_json(row, row.count);
  object["unit"] = row.unit;
  if (row.scale) object["raw_count"] = value_or_null(row.count);
  object["percent_counted"] = value_or_null(row.percent_counted);
  object["scaled"] = row.scaled;
  if (report.runs > 1) {
    object["standard_deviation"] = row.standard_deviation() * row.scale.value_or(1);
    object["counts"] = CountJson::array();
    for (const uint64_t count : row.runs) object["counts"].push_back(quantity_json(row, count));
  }
  if (report.has_baseline) {
    object["baseline"] = quantity_json(row, row.baseline_count());
    object["change_percent"] = value_or_null(row.change_percent());
  }
  return object;
}

CountSpread spread_in_json(const CountJson& row, uint64_t raw_count) {
  if (!row.contains("counts")) return {raw_count};
  // The deviation is in the row's unit.
  const double mean = row.at("count");
  const double deviation = row.at("standard_deviation");
  return {raw_count, mean > 0 ? deviation * (static_cast<double>(raw_count) / mean) : deviation,
          std::max<size_t>(row.at("counts").size(), 1)};
}

}  // namespace

std::string format_count_json(const CountReport& report, std::optional<uint64_t> interval_end_ns) {
  CountJson document;
  document["version"] = kCountJsonVersion;
  document["target"] = report.target;
  if (interval_end_ns) document["timestamp"] = static_cast<double>(*interval_end_ns) / kSecondNs;
  document["runs"] = report.runs;
  document["elapsed_ns"] = report.elapsed_ns;
  document["events"] = CountJson::array();
  document["metrics"] = CountJson::array();
  for (const CountReport::Row& row : report.rows) {
    document["events"].push_back(count_row_json(report, row));
  }
  for (const CountReport::Metric& metric : report.metrics) {
    CountJson& object = document["metrics"].emplace_back();
    object["name"] = metric.name;
    if (report.separation != CountRows::total) object[row_key(report.separation)] = metric.id;
    object["value"] = metric.value;
  }
  return document.dump(interval_end_ns ? -1 : 2, ' ', false, CountJson::error_handler_t::replace) +
         "\n";
}

CountBaseline parse_count_baseline(std::string_view text, CountRows separation) {
  CountBaseline baseline;
  try {
    const CountJson document = CountJson::parse(text, [](int depth, auto, const auto&) {
      if (depth > 8) fail("it is not the output of `ocount --format=json`");
      return true;
    });
    if (document.at("version") != kCountJsonVersion) fail("it is from another release of ocount");
    for (const CountJson& row : document.at("events")) {
      const bool is_separated = row.contains("cpu") || row.contains("tid");
      if (separation == CountRows::total ? is_separated : !row.contains(row_key(separation))) {
        fail("its counts are not separated in the same way");
      }
      const CountJson& count = row.at(row.contains("raw_count") ? "raw_count" : "count");
      if (!count.is_number_unsigned()) continue;
      baseline[{row.at("event"), row.value(row_key(separation), 0)}] = spread_in_json(row, count);
    }
  } catch (const CountJson::exception&) {
    fail("it is not the output of `ocount --format=json`");
  }
  return baseline;
}

}  // namespace op
