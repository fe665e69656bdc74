#include "libop/session/dimension.h"

#include <absl/strings/ascii.h>

#include <algorithm>

namespace op {

DimensionValue Dimension::value_in(const Context& context) const {
  if (field != nullptr) {
    return context.*field == kMerged ? DimensionValue() : int64_t{context.*field};
  }
  const auto label = std::ranges::find(context.labels, tag, &Label::tag);
  return label == context.labels.end() ? DimensionValue() : label->value;
}

std::string Dimension::show(const DimensionValue& value) const {
  if (const auto* text = std::get_if<std::string>(&value)) return *text;
  const auto* number = std::get_if<int64_t>(&value);
  if (number == nullptr) return "all";
  return std::to_string(*number) + (unit.empty() ? "" : " " + unit);
}

const Dimensions& built_in_dimensions() {
  using namespace dimension;
  using Home = Dimension::Home;
  static const Dimensions table = {
      {.tag = kEvent, .title = "event", .home = Home::metric, .separates = false, .merges = false},
      {.tag = kLibrary, .title = "library", .home = Home::application, .alias = "library"},
      {.tag = kKernel, .title = "kernel", .home = Home::application, .merges = false},
      {.tag = kProcess,
       .title = "process",
       .field = &Context::pid,
       .heading = "Processes with a thread group ID of"},
      {.tag = kThread,
       .title = "thread",
       .field = &Context::tid,
       .alias = "thread",
       .within = kProcess,
       .heading = "Processes with a thread ID of"},
      {.tag = kCpu, .title = "CPU", .field = &Context::cpu, .heading = "Samples on CPU"},
      {.tag = kRun, .title = "run", .field = &Context::run},
      {.tag = kUnitMask,
       .title = "unit mask",
       .home = Home::metric,
       .alias = "unit-mask",
       .separates = false},
      {.tag = kTime, .title = "time", .home = Home::time, .separates = false, .merges = false},
  };
  return table;
}

const Dimension* find_dimension(const Dimensions& dimensions, std::string_view word) {
  const auto found = std::ranges::find_if(dimensions, [&](const Dimension& each) {
    return each.tag == word || (!word.empty() && each.alias == word);
  });
  return found == dimensions.end() ? nullptr : &*found;
}

bool is_free_tag(std::string_view tag) {
  const auto is_allowed = [](char c) {
    return absl::ascii_islower(c) || absl::ascii_isdigit(c) || c == '-' || c == '_';
  };
  return !tag.empty() && std::all_of(tag.begin(), tag.end(), is_allowed) &&
         find_dimension(built_in_dimensions(), tag) == nullptr;
}

void keep_only(const DimensionSet& kept, Context& context) {
  for (const Dimension& each : built_in_dimensions()) {
    if (each.field != nullptr && !kept.contains(each.tag)) context.*each.field = kMerged;
  }
  if (!kept.contains(dimension::kThread)) context.thread_name.clear();
  std::erase_if(context.labels, [&](const Label& label) { return !kept.contains(label.tag); });
}

}  // namespace op
