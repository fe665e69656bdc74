#include "libpp/compare/comparable.h"

#include <absl/strings/str_join.h>

#include <algorithm>
#include <set>

#include "libop/base/text.h"
#include "libop/session/image_traits.h"
#include "libop/session/metrics/coverage.h"
#include "libop/session/metrics/run_outcome.h"
#include "libpp/compare/operands.h"
#include "libpp/select/classes.h"

namespace op {
namespace {

// Taking a sample costs the program some microseconds, which are counted with its own.
constexpr double kMostRateRatio = 1.5;

bool measure_the_same(const Metric& a, const Metric& b) {
  if (a.unit != b.unit || a.combining != b.combining) return false;
  return (a.name == b.name && a.unit_mask == b.unit_mask) ||
         (a.quantity == kCpuTime && b.quantity == kCpuTime);
}

std::string metric_names(const Selection& selection) {
  std::vector<std::string> names;
  for (const MetricId id : sampled_metrics(selection)) {
    const Metric& metric = selection.info.metrics[id];
    names.push_back(printable(metric.name));
    if (metric.unit_mask != 0) names.back() += fmt::format(" (unit mask {:#x})", metric.unit_mask);
    if (metric.kernel != metric.user)
      names.back() += metric.user ? " (user only)" : " (kernel only)";
  }
  return absl::StrJoin(names, ", ");
}

std::pair<MetricId, MetricId> find_common_metric(const Selection& before, const Selection& after) {
  for (const MetricId second : sampled_metrics(after)) {
    for (const MetricId first : sampled_metrics(before)) {
      if (measure_the_same(before.info.metrics[first], after.info.metrics[second])) {
        return {first, second};
      }
    }
  }
  fail("the sides have no event in common: {} before, and {} after. Record both with the same one",
       metric_names(before), metric_names(after));
}

void keep_metric(Selection& selection, MetricId metric, bool with_kernel) {
  Profile& profile = selection.profile;
  const bool drops_kernel = !with_kernel && selection.info.metrics[metric].kernel;
  const size_t dropped = std::erase_if(profile.counts, [&](const Count& count) {
    return count.metric != metric ||
           (drops_kernel && traits_of(profile.images[selection.leaf_image(count)]).is_kernel);
  });
  if (profile.counts.empty())
    fail("one side has samples only in the kernel, and the other has none");
  if (dropped == 0 && profile.arcs.empty()) return;
  profile.arcs.clear();
  assign_classes(selection);
}

bool is_same_folder(const Path& a, const Path& b) {
  std::error_code error;
  return std::filesystem::equivalent(a, b, error);
}

Arguments filter_words(const Selection& selection) {
  Arguments words = selection.specification.words;
  std::erase_if(words, names_a_place);
  return words;
}

double mean_period(const Side& side) {
  return side.precision().one_sample / side.scale();
}

void warn_of_pauses(const Side& side, const Notify& notify) {
  const Selection& selection = side.profile.selection();
  if (!selection.time || counter(selection.info.ledger().incidents, kPausedMs) == 0) return;
  notify(fmt::format(
      "warning: sampling was off for part of {}. A pause within time: lowers its costs per second.",
      printable(side.label)));
}

void warn_of_unlike_runs(const Side& side, const Notify& notify) {
  std::set<std::string_view> targets;
  for (const RunInfo& run : side.runs.described) {
    targets.insert(run.target);
    if (counter(run.ledger.incidents, kFailedRuns) != 0) {
      notify(
          fmt::format("warning: the command failed in a run of {}, so its cost may mean nothing.",
                      printable(side.label)));
    }
    if (run.finished) continue;
    notify(fmt::format("warning: a run of {} has not finished, so its cost is too low.",
                       printable(side.label)));
  }
  if (targets.size() > 1) {
    notify(
        fmt::format("warning: the runs of {} are of {} different commands; choose with run:LIST.",
                    printable(side.label), targets.size()));
  }
}

}  // namespace

void choose_common_metric(Selection& before, Selection& after, const Notify& notify) {
  const auto [first, second] = find_common_metric(before, after);
  const Metric& old_metric = before.info.metrics[first];
  const Metric& new_metric = after.info.metrics[second];
  if (old_metric.user != new_metric.user) {
    fail("only one side sampled user mode. Record both with the same event specification");
  }
  for (const Selection* side : {&before, &after}) {
    if (sampled_metrics(*side).size() == 1) continue;
    notify(fmt::format("Comparing {} alone, out of {}; choose another with event:NAME.",
                       printable(new_metric.name), metric_names(*side)));
  }
  const bool with_kernel = old_metric.kernel == new_metric.kernel;
  if (!with_kernel) {
    notify(fmt::format("warning: the kernel was sampled only {}, so its samples are left out.",
                       old_metric.kernel ? "before" : "after"));
  }
  keep_metric(before, first, with_kernel);
  keep_metric(after, second, with_kernel);
}

void warn_of_unlike_sides(const Side& before, const Side& after, Per::Kind per,
                          const Notify& notify) {
  const Selection& first = before.profile.selection();
  const Selection& second = after.profile.selection();
  if (std::ranges::equal(first.directories, second.directories, is_same_folder) &&
      filter_words(first) == filter_words(second)) {
    notify("warning: both sides are the same samples.");
  }
  const double old_period = mean_period(before);
  const double new_period = mean_period(after);
  if (after.metric().quantity == kCpuTime &&
      std::max(old_period, new_period) > kMostRateRatio * std::min(old_period, new_period)) {
    notify(fmt::format(
        "warning: the sampling rates differ: {:.0f} Hz before, and {:.0f} Hz after. Costs allow "
        "for that, but sampling itself takes time. Record both at one rate.",
        1e9 / old_period, 1e9 / new_period));
  }
  const std::string& old_cpu = first.info.machine.cpu_model;
  const std::string& new_cpu = second.info.machine.cpu_model;
  if (!old_cpu.empty() && !new_cpu.empty() && old_cpu != new_cpu) {
    notify(fmt::format("warning: the processors differ: {} before, and {} after.",
                       printable(old_cpu), printable(new_cpu)));
  }
  if (watches_a_service(first) != watches_a_service(second)) {
    notify("warning: one side ran a command, and the other watched what was already running.");
  }
  for (const Side* side : {&before, &after}) {
    (per == Per::Kind::second ? warn_of_pauses : warn_of_unlike_runs)(*side, notify);
  }
  for (const char* tag : {dimension::kCpu, dimension::kThread}) {
    if (!first.specification.values.contains(tag) && !second.specification.values.contains(tag))
      continue;
    notify(
        fmt::format("warning: with {}:, work that only moved elsewhere passes for a change.", tag));
  }
}

}  // namespace op
