#include "libpp/output/viewers/folded.h"

#include <algorithm>
#include <cmath>

#include "libop/base/text.h"
#include "libpp/report/measure.h"
#include "libpp/report/views/call_paths.h"
#include "libpp/select/classes.h"
#include "libpp/select/image_patterns.h"

namespace op {
namespace {

struct FoldedStack {
  std::string frames;
  ClassId sample_class = 0;
  Amount amount;
};

std::string folded_function(const ResolvedProfile& profile, FunctionId id) {
  return profile.function(id).kind == Function::Kind::rest
             ? folded_image(image_name(profile.image_of(id), false))
             : folded_frame(profile.name(id));
}

std::vector<FoldedStack> fold_stacks(const Report& report) {
  const ResolvedProfile& profile = report.profile;
  const Selection& selection = profile.selection();
  std::vector<std::string> names;
  for (FunctionId id = 0; id < profile.function_count(); ++id) {
    names.push_back(";" + folded_function(profile, id));
  }
  const std::vector<const Dimension*> split = split_dimensions(selection);
  const CallPaths paths = build_call_paths(profile, report.request.collapse_recursion);
  std::vector<FoldedStack> stacks;
  for (const CallPaths::Root& root : paths.roots) {
    const Image& application = selection.profile.images[root.application];
    std::string frames = folded_frame(image_name(application, report.request.long_filenames));
    for (const Dimension* each : split) {
      frames +=
          ";" + folded_frame(class_label(selection, selection.classes[root.sample_class], *each));
    }
    paths.walk(
        root.node,
        [&](PathId id) {
          const CallPaths::Node& node = paths.nodes[id];
          frames += names[node.function];
          if (node.self.samples > 0) stacks.push_back({frames, root.sample_class, node.self});
          return true;
        },
        [&](PathId id) { frames.resize(frames.size() - names[paths.nodes[id].function].size()); });
  }
  return stacks;
}

// Sorts them too. Functions of different images may have one name.
void join_equal_stacks(std::vector<FoldedStack>& stacks) {
  std::sort(stacks.begin(), stacks.end(),
            [](const FoldedStack& a, const FoldedStack& b) { return a.frames < b.frames; });
  for (size_t i = 1; i < stacks.size(); ++i) {
    if (stacks[i].frames != stacks[i - 1].frames) continue;
    stacks[i].amount += std::exchange(stacks[i - 1].amount, {});
  }
}

// A line has room for one number. Where the period varied, the samples are shared out by weight,
// so that widths are true and the sum is still the number of samples.
void share_samples_by_weight(const ResolvedProfile& profile, std::vector<FoldedStack>& stacks) {
  const Selection& selection = profile.selection();
  std::vector<Amount> so_far(selection.classes.size());
  for (FoldedStack& stack : stacks) {
    if (!selection.period_varied[selection.classes[stack.sample_class].metric]) continue;
    const Amount whole = profile.totals()[stack.sample_class];
    Amount& given = so_far[stack.sample_class];
    given.weight += stack.amount.weight;
    const auto due = static_cast<uint64_t>(
        std::llround(percent(given, whole) / 100 * static_cast<double>(whole.samples)));
    stack.amount.samples = due - std::exchange(given.samples, due);
  }
}

void write_folded(const Report& report, OutputStream& out) {
  std::vector<FoldedStack> stacks = fold_stacks(report);
  join_equal_stacks(stacks);
  share_samples_by_weight(report.profile, stacks);
  const double threshold = report.request.threshold.value_or(0);
  const std::vector<Measure> measures = class_measures(report.profile.selection());
  for (const FoldedStack& stack : stacks) {
    const Amount whole = report.profile.totals()[stack.sample_class];
    const uint64_t value = measures[stack.sample_class].of(stack.amount);
    if (value == 0 || !reaches_threshold(percent(stack.amount, whole), threshold)) continue;
    out.print("{} {}\n", stack.frames, value);
  }
}

}  // namespace

std::string folded_frame(std::string_view name) {
  std::string frame = printable(name);
  std::replace(frame.begin(), frame.end(), ';', ':');
  return frame;
}

std::string folded_image(std::string_view name) {
  return name.starts_with('[') ? folded_frame(name) : "[" + folded_frame(name) + "]";
}

Format folded_format() {
  using namespace flag;
  return {.name = "folded",
          .endings = {".folded"},
          .views = {{.view = View::stacks,
                     .takes = kInStacks | kTree | kCollapse | kLongNames | kNoHeader | kThreshold,
                     .write = write_folded}},
          .needs = {.callers = true},
          .merges_rates = true};
}

}  // namespace op
