#include "libpp/compare/side.h"

#include <algorithm>
#include <numeric>
#include <set>

#include "libop/base/text.h"
#include "libop/session/hosts.h"
#include "libop/session/metrics/coverage.h"
#include "libop/session/processes.h"
#include "libpp/select/sample_filter.h"
#include "libpp/select/sessions/runs.h"

namespace op {
namespace {

// The time that the selection's samples can be from.
Interval selected_period(const Selection& selection) {
  Interval period = selection.time.value_or(Interval{0, UINT64_MAX});
  if (counter(selection.info.ledger().lost, loss::kExpired) == 0) return period;
  Extent kept;
  for (const Path& directory : selection.directories) {
    if (const auto extent = read_outline(directory).extent) kept.add(*extent);
  }
  period.begin_ns = std::max(period.begin_ns, recorded_interval(selection.info, kept).begin_ns);
  return period;
}

double seconds_within(const RunInfo& run, Interval period) {
  const uint64_t begin_ns = std::max(run.start_ns, period.begin_ns);
  const uint64_t end_ns = std::min(run.end_ns, period.end_ns);
  if (end_ns <= begin_ns) return 0;
  // A session does not say when its pauses were, so only a whole run can be spared them.
  const bool is_whole = begin_ns == run.start_ns && end_ns == run.end_ns;
  const uint64_t paused_ms = is_whole ? counter(run.ledger.incidents, kPausedMs) : 0;
  return std::max(
      static_cast<double>(end_ns - begin_ns) / 1e9 - static_cast<double>(paused_ms) / 1e3, 1e-3);
}

// A run without any selected sample cost nothing, provided that it could have had some: it ran the
// same thing with the same event, and the specification does not single out other runs.
std::set<int32_t> counted_runs(const Selection& selection, Interval period) {
  const std::vector<RunInfo>& runs = selection.info.runs;
  std::set<int32_t> numbers;
  std::set<std::string_view> targets;
  for (const ClassKey& key : selection.classes) {
    const RunInfo* run = run_numbered(selection.info, key.context.run);
    numbers.insert(run != nullptr ? key.context.run : kMerged);
    if (run != nullptr) targets.insert(run->target);
  }
  const bool all_pooled = numbers.contains(kMerged);
  const auto& values = selection.specification.values;
  const bool names_tasks =
      values.contains(dimension::kProcess) || values.contains(dimension::kThread);
  // A host, or a label that it gave, singles out that host's runs.
  const Dimensions& declared = selection.info.declared;
  const bool names_hosts = find_dimension(declared, dimension::kHost) != nullptr &&
                           std::ranges::any_of(declared, [&](const Dimension& each) {
                             return values.contains(each.tag);
                           });
  if (!all_pooled && (names_tasks || names_hosts || selection.info.metrics.size() > 1))
    return numbers;

  const auto listed = values.find(dimension::kRun);
  for (int32_t number = 1; static_cast<size_t>(number) <= runs.size(); ++number) {
    const RunInfo& run = runs[number - 1];
    if (listed != values.end() &&
        std::ranges::count(listed->second, DimensionValue(int64_t{number})) == 0) {
      continue;
    }
    if (period.begin_ns != 0 && seconds_within(run, period) == 0) continue;
    // The daemon leaves runs in which it was never started.
    if (!all_pooled && run.ledger.received == 0 && is_service_run(run)) continue;
    if (all_pooled || (run.finished && targets.contains(run.target))) numbers.insert(number);
  }
  return numbers;
}

}  // namespace

Per parse_per(std::string_view text) {
  if (text == "run") return {.kind = Per::Kind::run};
  if (text == "second") return {.kind = Per::Kind::second};
  const size_t comma = text.find(',');
  const std::optional<double> before = parse_real(text.substr(0, comma));
  const std::optional<double> after =
      comma == std::string_view::npos ? before : parse_real(text.substr(comma + 1));
  const auto is_sane = [](std::optional<double> work) { return work >= 1e-9 && work <= 1e18; };
  if (!is_sane(before) || !is_sane(after)) {
    fail("\"{}\" is not run, second, or the units of work in each run, such as 1000,1200",
         printable(text));
  }
  return {Per::Kind::work, *before, *after};
}

double Runs::sum_of_divisors() const {
  return std::accumulate(divisors.begin(), divisors.end(), 0.0);
}

bool watches_a_service(const Selection& selection) {
  const std::vector<RunInfo>& runs = selection.info.runs;
  return std::ranges::any_of(selection.classes, [&](const ClassKey& key) {
    const RunInfo* run = run_numbered(selection.info, key.context.run);
    return run != nullptr ? is_service_run(*run) : std::ranges::any_of(runs, is_service_run);
  });
}

Runs find_runs(const Selection& selection, Per::Kind per, double work) {
  const Interval period = selected_period(selection);
  std::set<int32_t> numbers = counted_runs(selection, period);
  const bool pooled = numbers.erase(kMerged) != 0;
  Runs runs;
  for (const int32_t number : numbers) {
    const RunInfo& run = runs.described.emplace_back(selection.info.runs[number - 1]);
    runs.divisors.push_back(per == Per::Kind::second ? seconds_within(run, period) : work);
  }
  if (pooled) {
    const Metric& metric = selection.info.metrics[selection.classes.front().metric];
    const bool is_one_reading = numbers.empty() || metric.combining == Combining::level;
    runs.divisors = {per != Per::Kind::second && is_one_reading ? work : runs.sum_of_divisors()};
  }
  if (std::ranges::count(runs.divisors, 0.0) != 0) {
    fail("{} does not say how long it ran; use --per=run or --per=N,M",
         printable(selection.directories.front().native()));
  }
  const std::vector<int32_t> sorted(numbers.begin(), numbers.end());
  for (const ClassKey& key : selection.classes) {
    runs.of_class.push_back(
        pooled ? 0 : std::ranges::lower_bound(sorted, key.context.run) - sorted.begin());
  }
  return runs;
}

const Metric& Side::metric() const {
  return profile.selection().info.metrics[profile.selection().classes.front().metric];
}

Precision Side::precision() const {
  Amount whole;
  for (const Amounts::Entry& entry : profile.totals()) whole += entry.amount;
  const double period = static_cast<double>(whole.weight) / static_cast<double>(whole.samples);
  return {.runs = runs.divisors.size(), .one_sample = metric().exact ? 0 : period * scale()};
}

}  // namespace op
