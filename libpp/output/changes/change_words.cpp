#include "libpp/output/changes/change_words.h"

#include <algorithm>
#include <cmath>

#include "libop/base/text.h"
#include "libop/session/metrics/exact_counts.h"
#include "libop/session/metrics/waiting.h"
#include "libpp/report/measure.h"
#include "libpp/report/wording.h"
#include "libpp/select/sessions/runs.h"
#include "libpp/select/time/time_range.h"

namespace op {

CostUnit fixed_unit(const Metric& metric) {
  if (metric.unit == Unit::nanoseconds) return {"ms", 1e6};
  if (metric.unit == Unit::events && counts_calls(metric)) return {"calls"};
  return {unit_name(metric.unit)};
}

CostWords::CostWords(const Diff& diff)
    : unit_(fixed_unit(diff.after.metric())),
      is_time_(diff.after.metric().unit == Unit::nanoseconds) {
  const Measure measure(diff.after.metric());
  if (measure.is_weight()) unit_.name = measure.text_unit();
  const Change whole = whole_change(diff);
  const double size = std::max(whole.before, whole.after);
  if (is_time_ && size < 1e6) unit_ = size < 1e3 ? CostUnit{"ns", 1} : CostUnit{"us", 1e3};
  const int digits = static_cast<int>(std::floor(std::log10(size / unit_.size))) + 1;
  const bool is_whole_number = !is_time_ && diff.before.scale() == 1 && diff.after.scale() == 1;
  decimals_ = is_whole_number ? 0 : std::clamp(4 - digits, is_time_ && digits < 6 ? 1 : 0, 12);
}

std::string CostWords::cost(double value) const {
  return fmt::format("{:.{}f}", value / unit_.size, decimals_);
}

std::string CostWords::difference(const Change& change) const {
  return fmt::format("{:+.{}f}", change.difference() / unit_.size, decimals_);
}

std::string CostWords::margin(const Change& change) const {
  const double step = unit_.size * std::pow(10, -decimals_);
  return cost(std::ceil(change.margin / step) * step);
}

std::string CostWords::sentence(const Change& change) const {
  const bool rose = change.difference() > 0;
  const std::string_view verdict = !change.significant() ? "within noise"
                                   : is_time_            ? (rose ? "slower" : "faster")
                                                         : (rose ? "more" : "less");
  return fmt::format("{} -> {} {}, {} +/- {} ({}), {}", cost(change.before), cost(change.after),
                     unit(), difference(change), margin(change), percent_words(change), verdict);
}

std::string percent_words(const Change& change) {
  if (change.before == 0) return change.after == 0 ? "" : "new";
  if (change.after == 0) return "gone";
  return fmt::format("{:+.1f}%", change.difference() / change.before * 100);
}

std::string per_words(const Per& per) {
  if (per.kind == Per::Kind::run) return "per run";
  if (per.kind == Per::Kind::second) return "per second";
  return fmt::format("per unit of work ({} in a run before, {} after)", per.work_before,
                     per.work_after);
}

std::string describe_side(const Side& side) {
  const std::vector<RunInfo>& runs = side.runs.described;
  if (runs.empty() || runs.front().start_ns == 0) return printable(side.label);
  return printable(fmt::format("{}, {} of {}, {}", side.label, counted(runs.size(), "run"),
                               runs.front().target, format_local_time(runs.front().start_ns)));
}

std::string describe_costs(const Diff& diff) {
  const std::string words = fmt::format("{} in {} {}", printable(diff.after.metric().name),
                                        CostWords(diff).unit(), per_words(diff.per));
  if (!is_wall_clock(diff.after.metric())) return words + ".";
  if (diff.per.kind == Per::Kind::second) return words + ", added up over threads.";
  const auto mean_length = [](const Side& side) {
    const std::vector<RunInfo>& runs = side.runs.described;
    return milliseconds_text(total_length_ns(runs) / std::max<size_t>(runs.size(), 1));
  };
  return fmt::format("{}, added up over threads. A run took {} ms before, and {} ms after.", words,
                     mean_length(diff.before), mean_length(diff.after));
}

std::string describe_noise(const Diff& diff) {
  std::string_view source;
  switch (diff.noise().basis()) {
    case NoiseBasis::runs:
      source = "the spread between runs";
      break;
    case NoiseBasis::runs_of_one_side:
      source = "the spread between the runs of one side, taken to hold for both";
      break;
    case NoiseBasis::sampling:
      source = "sampling error alone; runs differ by more, which operf --repeat=5 measures";
      break;
    case NoiseBasis::none:
      return "The counts are exact. Runs may still differ, which operf --repeat=5 measures.";
  }
  return fmt::format("Intervals are {}%, from {}.", diff.confidence_percent, source);
}

}  // namespace op
