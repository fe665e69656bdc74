#pragma once

#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "pe_counting/count_run.h"

namespace op {

// One event's counts over some runs.
struct CountSpread {
  uint64_t mean = 0;
  double deviation = 0;
  size_t runs = 1;
};

// Earlier counts, by event label and row.
using CountBaseline = std::map<std::pair<std::string, int>, CountSpread>;

// One result: a run, an interval, or the mean of several runs.
struct CountReport {
  struct Row {
    std::string label;
    std::string unit;
    std::optional<double> scale;  // if sysfs says so, the counts times this are in `unit`
    int id = 0;                   // the CPU or thread, if rows are separated
    std::optional<uint64_t> count;
    std::optional<double> percent_counted;
    bool scaled = false;
    std::vector<uint64_t> runs;  // each run's count
    std::optional<CountSpread> baseline;

    std::optional<uint64_t> baseline_count() const;
    double standard_deviation() const;
    std::optional<double> change_percent() const;
  };
  struct Metric {
    std::string name;
    int id = 0;
    double value = 0;
  };

  std::string target;
  CountRows separation = CountRows::total;
  size_t runs = 1;
  uint64_t elapsed_ns = 0;
  bool has_baseline = false;
  std::vector<Row> rows;
  std::vector<Metric> metrics;
};

CountReport summarise_counts(const std::vector<CountPeriod>& runs, const std::vector<Event>& events,
                             CountRows separation);

// Instructions per cycle, miss rates and so on, wherever both terms were counted.
void derive_count_metrics(CountReport& report);

// False if the two have no row in common.
bool compare_counts(CountReport& report, const CountBaseline& baseline);

// OProfile's layouts. An interval has no line for its length.
std::string format_count_table(const CountReport& report, bool is_interval);
std::string format_count_brief(const CountReport& report);

// One line for an interval, which has the time of its end; otherwise indented.
std::string format_count_json(const CountReport& report, std::optional<uint64_t> interval_end_ns);
// Throws unless `text` is what format_count_json writes for rows that are separated alike.
CountBaseline parse_count_baseline(std::string_view text, CountRows separation);

}  // namespace op
