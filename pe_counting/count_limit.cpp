#include "pe_counting/count_limit.h"

#include <algorithm>
#include <cmath>

#include "libop/base/student_t.h"

namespace op {
namespace {

// How often noise alone may fail a comparison, all of its rows together.
constexpr double kFalseAlarmRate = 0.025;

// Welch's test: the chance that noise alone puts `after` this far above `before` times `factor`.
// A side with one run is taken to be as noisy as the other.
double chance_of_noise(const CountSpread& before, const CountSpread& after, double factor) {
  const double excess = static_cast<double>(after.mean) - factor * static_cast<double>(before.mean);
  if (excess <= 0) return 1;
  const auto variance_of_mean = [](const CountSpread& side, const CountSpread& other) {
    return std::pow((side.runs > 1 ? side : other).deviation, 2) / static_cast<double>(side.runs);
  };
  const double earlier = factor * factor * variance_of_mean(before, after);
  const double later = variance_of_mean(after, before);
  if (earlier + later == 0) return 0;
  const auto earlier_freedom = static_cast<double>(before.runs - 1);
  const auto later_freedom = static_cast<double>(after.runs - 1);
  const double freedom = earlier_freedom == 0 || later_freedom == 0
                             ? earlier_freedom + later_freedom
                             : std::pow(earlier + later, 2) / (earlier * earlier / earlier_freedom +
                                                               later * later / later_freedom);
  return chance_of_t_beyond(static_cast<int>(std::lround(freedom)),
                            excess / std::sqrt(earlier + later)) /
         2;
}

std::string count_row_name(const CountReport& report, const CountReport::Row& row) {
  if (report.separation == CountRows::total) return row.label;
  return fmt::format("{} of {} {}", row.label,
                     report.separation == CountRows::by_cpu ? "CPU" : "thread", row.id);
}

}  // namespace

bool exceeds_count_limit(const CountReport& report, double limit_percent, const Notify& notify) {
  const auto judged = std::ranges::count_if(
      report.rows, [](const CountReport::Row& row) { return row.count && row.baseline; });
  if (judged == 0) fail("--fail-above has nothing to judge: no event was counted on both sides");
  bool exceeds = false;
  for (const CountReport::Row& row : report.rows) {
    const std::string name = count_row_name(report, row);
    if (!row.count || !row.baseline) {
      notify(fmt::format("{} is not judged: it was not counted on both sides.", name));
      continue;
    }
    const CountSpread now{*row.count, row.standard_deviation(), row.runs.size()};
    const double chance = chance_of_noise(*row.baseline, now, 1 + limit_percent / 100);
    if (chance == 1) continue;
    const bool is_real = chance < kFalseAlarmRate / static_cast<double>(judged);
    const std::optional<double> change = row.change_percent();
    notify(fmt::format("{} is up {}, over the limit of {}%{}.", name,
                       change ? fmt::format("by {:.2f}%", *change) : "from 0", limit_percent,
                       !is_real ? ", but within noise; more runs would tell"
                       : now.runs + row.baseline->runs > 2
                           ? " and beyond noise"
                           : "; without --repeat, noise is not allowed for"));
    exceeds |= is_real;
  }
  return exceeds;
}

}  // namespace op
