#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <set>

#include "libop/base/clock.h"
#include "libop/base/text.h"
#include "pe_counting/count_report.h"

namespace op {
namespace {

constexpr size_t kCountIdWidth = 10;
constexpr size_t kCountValueWidth = 25;
constexpr size_t kCountExtraWidth = 19;

// A count in its row's unit. A fraction has two decimals, or three digits if it is small.
std::string quantity_digits(const CountReport::Row& row, uint64_t count) {
  if (!row.scale) return std::to_string(count);
  const double value = static_cast<double>(count) * *row.scale;
  if (*row.scale == std::floor(*row.scale)) return fmt::format("{:.0f}", value);
  const int decimals =
      value > 0 && value < 1 ? 2 - static_cast<int>(std::floor(std::log10(value))) : 2;
  return fmt::format("{:.{}f}", value, decimals);
}

std::string quantity_cell(const CountReport::Row& row, const std::optional<uint64_t>& count) {
  if (!count) return "-";
  std::string text = quantity_digits(row, *count);
  for (size_t end = std::min(text.find('.'), text.size()); end > 3; end -= 3) {
    text.insert(end - 3, 1, ',');
  }
  return text;
}

std::string counted_time(uint64_t ns) {
  const uint64_t seconds = ns / kSecondNs;
  if (seconds == 0) return fmt::format("{} nanoseconds", ns);
  if (seconds < 60) return fmt::format("{:.1f} seconds", static_cast<double>(ns) / kSecondNs);
  return fmt::format(" {} minutes and {} seconds", seconds / 60, seconds % 60);
}

std::string percent_counted_text(const CountReport::Row& row) {
  return row.percent_counted ? fmt::format("{:.2f}", *row.percent_counted) : "Event not counted";
}

double spread_percent(const CountReport::Row& row) {
  const uint64_t mean = row.count.value_or(0);
  return mean == 0 ? 0 : 100 * row.standard_deviation() / static_cast<double>(mean);
}

// Modes add four characters to a label, but only three to its column.
size_t label_column_width(const CountReport& report) {
  size_t longest = 0;
  bool has_modes = false;
  for (const CountReport::Row& row : report.rows) {
    const std::string_view label = row.label;
    const bool modes =
        label.ends_with(":0:1") || label.ends_with(":1:0") || label.ends_with(":1:1");
    longest = std::max(longest, label.size() - (modes ? 4 : 0));
    has_modes |= modes;
  }
  return longest + 9 + (has_modes ? 3 : 0);
}

struct CountCells {
  std::string label, id, count, percent, spread, baseline, change;
};

std::string count_table_line(const CountReport& report, size_t label_width,
                             const CountCells& cells) {
  std::string line = fmt::format("\t{:{}}", cells.label, label_width);
  const auto add = [&](const std::string& cell, size_t width) {
    line += fmt::format("{:{}} ", cell, width - 1);
  };
  if (report.separation != CountRows::total) add(cells.id, kCountIdWidth);
  add(cells.count, kCountValueWidth);
  add(cells.percent, kCountExtraWidth);
  if (report.runs > 1) add(cells.spread, kCountExtraWidth);
  if (report.has_baseline) {
    add(cells.baseline, kCountValueWidth);
    add(cells.change, kCountExtraWidth);
  }
  line.erase(line.find_last_not_of(' ') + 1);
  return line + "\n";
}

}  // namespace

std::string format_count_table(const CountReport& report, bool is_interval) {
  std::string out;
  if (!is_interval) {
    out += fmt::format("Events were actively counted for {}.\n", counted_time(report.elapsed_ns));
  }
  if (report.runs > 1) out += fmt::format("Each figure is the mean of {} runs.\n", report.runs);
  const bool scaled = std::any_of(report.rows.begin(), report.rows.end(),
                                  [](const CountReport::Row& row) { return row.scaled; });
  out += fmt::format("Event counts ({}) for {}:\n", scaled ? "scaled" : "actual",
                     printable(report.target));

  const size_t width = label_column_width(report);
  const std::string id_title = report.separation == CountRows::by_cpu ? "CPU" : "Task ID";
  out += count_table_line(
      report, width,
      {"Event", id_title, "Count", "% time counted", "Std. deviation", "Baseline", "Change"});
  for (const CountReport::Row& row : report.rows) {
    const auto change = row.change_percent();
    out += count_table_line(report, width,
                            {row.label, std::to_string(row.id), quantity_cell(row, row.count),
                             percent_counted_text(row), fmt::format("{:.2f}%", spread_percent(row)),
                             quantity_cell(row, row.baseline_count()),
                             change ? fmt::format("{:+.2f}%", *change) : "-"});
  }

  // After the table, so that its columns stay as scripts know them.
  std::set<std::string> explained;
  for (const CountReport::Row& row : report.rows) {
    if (!row.scale || row.unit == "events" || !explained.insert(row.label).second) continue;
    out += fmt::format("{} is in {}.\n", row.label, row.unit);
  }
  if (!report.metrics.empty()) out += "Derived from these:\n";
  for (const CountReport::Metric& metric : report.metrics) {
    const bool separated = report.separation != CountRows::total;
    out += fmt::format("\t{:.3f} {}{}\n", metric.value, metric.name,
                       separated ? fmt::format(" ({} {})", id_title, metric.id) : "");
  }
  return out;
}

std::string format_count_brief(const CountReport& report) {
  std::string out;
  for (const CountReport::Row& row : report.rows) {
    if (report.separation != CountRows::total) out += fmt::format("{},", row.id);
    const char* quote = row.label.find(',') == std::string::npos ? "" : "\"";
    out +=
        fmt::format("{0}{1}{0},{2},{3}", quote, row.label,
                    row.count ? quantity_digits(row, *row.count) : "", percent_counted_text(row));
    if (report.runs > 1) out += fmt::format(",{:.2f}", spread_percent(row));
    if (report.has_baseline) {
      const auto change = row.change_percent();
      out += change ? fmt::format(",{:+.2f}", *change) : ",";
    }
    out += "\n";
  }
  return out;
}

}  // namespace op
