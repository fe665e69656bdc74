#include "libpp/report/views/summary_report.h"

#include <absl/container/flat_hash_map.h>

#include <algorithm>
#include <map>
#include <tuple>

namespace op {
namespace {

template <typename Row>
void sort_by_first_class(std::vector<Row>& rows, const Selection& selection, bool reverse) {
  const auto key = [&](const Row& row) {
    return std::tuple(~row.amounts[0].weight, ~weight_beside_exact(selection, row.amounts),
                      std::string_view(selection.profile.images[row.image].path), row.image);
  };
  std::sort(rows.begin(), rows.end(), [&](const Row& a, const Row& b) { return key(a) < key(b); });
  if (reverse) std::reverse(rows.begin(), rows.end());
}

}  // namespace

SummaryReport build_summary(const Selection& selection, double threshold, bool reverse) {
  absl::flat_hash_map<std::pair<ImageId, ImageId>, Amounts> parts;
  for (const Count& count : selection.profile.counts) {
    parts[{selection.charged_application(count), selection.leaf_image(count)}].add(
        selection.class_of(count), amount_of(count));
  }
  SummaryReport report;
  std::map<ImageId, SummaryReport::Application> applications;
  for (const auto& [key, amounts] : parts) {
    SummaryReport::Application& application = applications[key.first];
    application.image = key.first;
    application.amounts += amounts;
    application.parts.push_back({key.second, amounts});
    report.totals += amounts;
  }
  for (auto& [image, application] : applications) {
    if (!reaches_threshold(percent(application.amounts[0], report.totals[0]), threshold)) continue;
    std::vector<SummaryReport::Part>& own_parts = application.parts;
    if (own_parts.size() == 1 && own_parts[0].image == image) own_parts.clear();
    sort_by_first_class(own_parts, selection, reverse);
    report.applications.push_back(std::move(application));
  }
  sort_by_first_class(report.applications, selection, reverse);
  return report;
}

}  // namespace op
