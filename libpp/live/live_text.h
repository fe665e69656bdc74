#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "libpp/live/live_tables.h"

// What the screen and --batch have in common.
namespace op {

// `text`, which is `printable`, in exactly `columns` cells of a terminal. What the locale cannot
// show, and what would reorder the line, becomes '?'. A cut is marked with '~'.
std::string fit_to_columns(std::string_view text, size_t columns, bool keep_end = false);

// "CPU_CLOCK, last 5.0 s: 9731 samples, 1.95 CPUs", after anything that is unusual.
std::string describe_period(const LiveProfile& profile, MetricId metric, Amount whole,
                            uint64_t now_ns);

// What is being recorded. It is `printable`.
std::string describe_target(const LiveProfile& profile);

// Lays out a table's rows. A narrow screen loses the least needed columns first.
class LiveColumns {
 public:
  static constexpr size_t kUnlimited = SIZE_MAX;

  // `shown` are the rows that it must have room for.
  LiveColumns(const LiveTable& table, std::span<const LiveTable::Row> shown, const Metric& metric,
              size_t width);

  std::string titles() const;
  // `shift` cells of the name are scrolled out of sight.
  std::string line(const LiveTable::Row& row, size_t shift = 0) const;

 private:
  std::string join(std::string_view self, std::string_view total, std::string_view amount,
                   std::string_view detail, std::string_view name, bool keep_end) const;

  const LiveTable& table_;
  const Metric& metric_;
  size_t width_;
  size_t detail_width_ = 0;
};

// The tables of --batch, one for each metric that has samples.
std::string batch_frame(const LiveProfile& profile, LiveQuery query, size_t rows, uint64_t now_ns);

}  // namespace op
