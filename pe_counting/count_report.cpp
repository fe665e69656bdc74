#include "pe_counting/count_report.h"

#include <cmath>
#include <numeric>
#include <set>

namespace op {
namespace {

struct CountRatio {
  const char* name;
  const char* numerator;
  const char* denominator;
  double factor;
};

constexpr char kElapsedTime[] = "elapsed time";
constexpr CountRatio kCountRatios[] = {
    {"CPUs used", "TASK_CLOCK", kElapsedTime, 1},
    {"GHz", "CYCLES", "TASK_CLOCK", 1},
    {"instructions per cycle", "INSTRUCTIONS", "CYCLES", 1},
    {"% of branches mispredicted", "BRANCH_MISSES", "BRANCHES", 100},
    {"% of cache references missed", "CACHE_MISSES", "CACHE_REFERENCES", 100},
    {"% of L1D loads missed", "L1D_MISSES", "L1D_LOADS", 100},
};

long double mean_count(const std::vector<uint64_t>& counts) {
  return std::accumulate(counts.begin(), counts.end(), 0.0L) / counts.size();
}

}  // namespace

double CountReport::Row::standard_deviation() const {
  if (runs.size() < 2) return 0;
  const long double mean = mean_count(runs);
  long double squares = 0;
  for (const uint64_t value : runs) squares += (value - mean) * (value - mean);
  return std::sqrt(static_cast<double>(squares / (runs.size() - 1)));
}

std::optional<uint64_t> CountReport::Row::baseline_count() const {
  return baseline ? std::optional(baseline->mean) : std::nullopt;
}

std::optional<double> CountReport::Row::change_percent() const {
  if (!count || !baseline) return std::nullopt;
  if (baseline->mean == 0) return *count == 0 ? std::optional(0.0) : std::nullopt;
  return 100 * (static_cast<double>(*count) / static_cast<double>(baseline->mean) - 1);
}

CountReport summarise_counts(const std::vector<CountPeriod>& runs, const std::vector<Event>& events,
                             CountRows separation) {
  CountReport report{.target = runs.at(0).target, .separation = separation, .runs = runs.size()};
  const auto run_count = static_cast<double>(runs.size());
  std::map<std::pair<int, size_t>, CountReport::Row> rows;
  for (const CountPeriod& run : runs) {
    report.elapsed_ns += run.elapsed_ns / runs.size();
    for (const CountTally& tally : run.tallies) {
      CountReport::Row& row = rows[{tally.row, tally.event}];
      const Event& event = events[tally.event];
      row.label = event.label;
      row.unit = event.scaled_unit.empty() ? event.unit : event.scaled_unit;
      if (event.scale != 1 || !event.scaled_unit.empty()) row.scale = event.scale;
      row.id = tally.row;
      row.scaled |= tally.scaled;
      if (tally.count) row.runs.push_back(*tally.count);
      if (tally.percent_counted) {
        row.percent_counted = row.percent_counted.value_or(0) + *tally.percent_counted / run_count;
      }
    }
  }
  for (auto& [key, row] : rows) {
    if (!row.runs.empty()) row.count = static_cast<uint64_t>(mean_count(row.runs) + 0.5L);
    report.rows.push_back(std::move(row));
  }
  return report;
}

void derive_count_metrics(CountReport& report) {
  std::set<int> ids;
  std::map<std::pair<int, std::string>, double> counts;
  for (const CountReport::Row& row : report.rows) {
    ids.insert(row.id);
    counts[{row.id, kElapsedTime}] = static_cast<double>(report.elapsed_ns);
    if (row.count) counts[{row.id, row.label}] = static_cast<double>(*row.count);
  }
  for (const int id : ids) {
    for (const CountRatio& ratio : kCountRatios) {
      const auto above = counts.find({id, ratio.numerator});
      const auto below = counts.find({id, ratio.denominator});
      if (above == counts.end() || below == counts.end() || below->second == 0) continue;
      report.metrics.push_back({ratio.name, id, ratio.factor * above->second / below->second});
    }
  }
}

bool compare_counts(CountReport& report, const CountBaseline& baseline) {
  report.has_baseline = true;
  bool overlaps = false;
  for (CountReport::Row& row : report.rows) {
    const auto earlier = baseline.find({row.label, row.id});
    if (earlier == baseline.end()) continue;
    row.baseline = earlier->second;
    overlaps = true;
  }
  return overlaps;
}

}  // namespace op
