#include "libpp/report/unequal_totals.h"

#include <algorithm>
#include <map>

#include "libop/base/text.h"

namespace op {
namespace {

constexpr double kMostAlikeTotalsRatio = 1.1;

// Weights, unlike samples, do not depend on the rate.
std::map<std::string, double> weights_by_metric_name(const Selection& selection) {
  std::vector<double> weights(selection.info.metrics.size());
  for (const Count& count : selection.profile.counts) {
    weights[count.metric] += static_cast<double>(count.weight);
  }
  std::map<std::string, double> by_name;
  for (size_t id = 0; id < weights.size(); ++id) {
    if (weights[id] > 0) by_name[selection.info.metrics[id].name] += weights[id];
  }
  return by_name;
}

}  // namespace

std::optional<std::string> unequal_totals_notice(const Selection& before, const Selection& after) {
  // A comparison of OProfile's own sessions prints just what OProfile did.
  if (before.info.legacy && after.info.legacy) return std::nullopt;
  const std::map<std::string, double> earlier = weights_by_metric_name(before);
  for (const auto& [name, weight] : weights_by_metric_name(after)) {
    const auto found = earlier.find(name);
    if (found == earlier.end()) continue;
    const double ratio = weight / found->second;
    if (std::max(ratio, 1 / ratio) <= kMostAlikeTotalsRatio) continue;
    return fmt::format(
        "note: the total of {} changed by {:+.0f}%, which moves the share of every function, even "
        "an unchanged one. opdiff compares their costs instead.",
        printable(name), 100 * (ratio - 1));
  }
  return std::nullopt;
}

}  // namespace op
