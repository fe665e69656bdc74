#include "libpp/select/classes.h"

#include <absl/strings/str_join.h>

#include <algorithm>
#include <map>

#include "libop/base/text.h"

namespace op {
namespace {

DimensionValue value_of_class(const ClassKey& key, const Dimension& dimension) {
  if (dimension.tag == dimension::kEvent) return int64_t{key.metric};
  return dimension.value_in(key.context);
}

[[noreturn]] void refuse_two_dimensions(const Selection& selection, const Dimension& first,
                                        const Dimension& second) {
  constexpr size_t kMostListed = 12;
  std::vector<std::string> labels;
  for (const ClassKey& key : selection.classes) {
    std::string label = class_label(selection, key, first);
    if (std::find(labels.begin(), labels.end(), label) != labels.end()) continue;
    labels.push_back(labels.size() < kMostListed ? std::move(label) : "...");
    if (labels.size() > kMostListed) break;
  }
  fail(
      "Already displaying results for parameter {0} with values:\n{1}\n"
      "which conflicts with parameter {2}.\n"
      "Suggestion: choose one value with {0}: or {2}:, or add --merge={2}",
      first.tag, absl::StrJoin(labels, ", "), second.tag);
}

}  // namespace

void assign_classes(Selection& selection) {
  const Profile& profile = selection.profile;
  const size_t metrics = selection.info.metrics.size();
  std::vector<bool> used(profile.contexts.size() * metrics);
  for (const Count& count : profile.counts) used[count.context * metrics + count.metric] = true;
  for (const Arc& arc : profile.arcs) used[arc.context * metrics + arc.metric] = true;

  struct Members {
    ClassKey key;
    std::vector<size_t> cells;
  };
  std::map<std::vector<DimensionValue>, Members> in_column_order;
  for (size_t cell = 0; cell < used.size(); ++cell) {
    if (!used[cell]) continue;
    ClassKey key{static_cast<MetricId>(cell % metrics), profile.contexts[cell / metrics]};
    keep_only(selection.apart, key.context);
    key.context.application = 0;
    key.context.thread_name.clear();
    std::vector<DimensionValue> values;
    for (const Dimension& each : selection.dimensions) values.push_back(value_of_class(key, each));
    Members& members = in_column_order[std::move(values)];
    members.key = std::move(key);
    members.cells.push_back(cell);
  }
  selection.classes.clear();
  selection.class_table.assign(used.size(), 0);
  for (auto& [values, members] : in_column_order) {
    for (const size_t cell : members.cells) selection.class_table[cell] = selection.classes.size();
    selection.classes.push_back(std::move(members.key));
  }
}

std::vector<const Dimension*> split_dimensions(const Selection& selection) {
  const std::vector<ClassKey>& classes = selection.classes;
  const bool single_threaded = std::ranges::all_of(
      classes, [](const ClassKey& key) { return key.context.pid == key.context.tid; });
  std::vector<const Dimension*> split;
  for (const Dimension& each : selection.dimensions) {
    if (each.tag == dimension::kProcess && single_threaded) continue;
    const auto differs = [&](const ClassKey& key) {
      return value_of_class(key, each) != value_of_class(classes.front(), each);
    };
    if (std::ranges::any_of(classes, differs)) split.push_back(&each);
  }
  return split;
}

const Dimension& column_dimension(const Selection& selection) {
  const std::vector<const Dimension*> split = split_dimensions(selection);
  if (split.size() > 1) refuse_two_dimensions(selection, *split[0], *split[1]);
  return split.empty() ? *find_dimension(built_in_dimensions(), dimension::kEvent) : *split[0];
}

std::string class_label(const Selection& selection, const ClassKey& key,
                        const Dimension& dimension) {
  if (dimension.tag == dimension::kEvent) {
    const Metric& metric = selection.info.metrics[key.metric];
    return fmt::format("{}:{}", printable(metric.name), metric.count);
  }
  return dimension.tag + ":" + printable(dimension.show(dimension.value_in(key.context)));
}

std::vector<MetricId> sampled_metrics(const Selection& selection) {
  std::vector<MetricId> metrics;
  for (const ClassKey& key : selection.classes) {
    if (metrics.empty() || metrics.back() != key.metric) metrics.push_back(key.metric);
  }
  return metrics;
}

}  // namespace op
