#include "libpp/output/parts.h"

#include <absl/container/flat_hash_map.h>
#include <absl/strings/ascii.h>

#include <algorithm>

#include "libop/base/text.h"
#include "libpp/select/classes.h"

namespace op {
namespace {

template <typename Predicate>
std::vector<const Dimension*> context_dimensions(const Selection& selection, Predicate is_wanted) {
  std::vector<const Dimension*> wanted;
  for (const Dimension& each : selection.dimensions) {
    if (each.in_context() && is_wanted(each)) wanted.push_back(&each);
  }
  return wanted;
}

std::vector<const Dimension*> drawn_dimensions(const Report& report) {
  const Selection& selection = report.profile.selection();
  return context_dimensions(selection, [&](const Dimension& each) {
    const auto names_it = [&](const std::string& word) {
      return find_dimension(selection.dimensions, absl::AsciiStrToLower(word)) == &each;
    };
    return selection.apart.contains(each.tag) &&
           ((!is_classic(each) && selection.info.separation.contains(each.tag)) ||
            std::ranges::any_of(report.request.profile.select.separate, names_it));
  });
}

}  // namespace

bool is_classic(const Dimension& dimension) {
  return !dimension.heading.empty();
}

std::vector<const Dimension*> added_dimensions(const Selection& selection) {
  return context_dimensions(selection, [&](const Dimension& each) {
    return !is_classic(each) && selection.apart.contains(each.tag);
  });
}

std::vector<const Dimension*> labelled_dimensions(const Selection& selection, bool with_classic) {
  return context_dimensions(selection, [&](const Dimension& each) {
    if (is_classic(each)) return with_classic;
    return each.field == nullptr || selection.apart.contains(each.tag);
  });
}

Amount Part::of(const Amounts& amounts) const {
  Amount sum;
  for (const Amounts::Entry& entry : amounts) {
    if (classes[entry.sample_class]) sum += entry.amount;
  }
  return sum;
}

Part whole_metric(const Selection& selection, MetricId metric) {
  Part whole;
  for (const ClassKey& key : selection.classes) whole.classes.push_back(key.metric == metric);
  return whole;
}

std::vector<Part> parts_of_metric(const Report& report, MetricId metric) {
  const Selection& selection = report.profile.selection();
  const std::vector<const Dimension*> drawn = drawn_dimensions(report);
  std::vector<Part> parts;
  absl::flat_hash_map<std::string, size_t> index;
  bool any_value = false;  // another metric may be the one that has these dimensions
  for (ClassId id = 0; id < selection.classes.size(); ++id) {
    const ClassKey& key = selection.classes[id];
    if (key.metric != metric) continue;
    std::string label;
    for (const Dimension* each : drawn) {
      label += (label.empty() ? "" : " ") + class_label(selection, key, *each);
      any_value |= each->value_in(key.context) != DimensionValue();
    }
    const auto [entry, is_new] = index.try_emplace(label, parts.size());
    if (is_new) parts.push_back({label, std::vector<bool>(selection.classes.size())});
    parts[entry->second].classes[id] = true;
  }
  return any_value ? parts : std::vector<Part>();
}

MetricId event_to_draw(const Report& report) {
  const Selection& selection = report.profile.selection();
  const std::vector<MetricId> events = sampled_metrics(selection);
  if (events.empty()) fail("there are no samples to draw");
  if (events.size() > 1) {
    const Metric& drawn = selection.info.metrics[events[0]];
    const Metric& next = selection.info.metrics[events[1]];
    // The advice must tell the two apart.
    const std::string_view word = next.name != drawn.name             ? "event:NAME"
                                  : next.unit_mask != drawn.unit_mask ? "unit-mask:N"
                                  : next.count != drawn.count         ? "count:N"
                                                                      : "run:N";
    report.notify(fmt::format("This graph shows only {}; choose another event with {}.",
                              printable(drawn.name), word));
  }
  return events[0];
}

}  // namespace op
