#include "libpp/report/groups/group_keys.h"

#include <absl/container/flat_hash_map.h>
#include <absl/strings/str_join.h>

#include <algorithm>
#include <map>

#include "libop/session/image_traits.h"
#include "libpp/select/grouping.h"
#include "libpp/select/image_patterns.h"
#include "libpp/select/sessions/runs.h"
#include "libpp/select/task_names.h"
#include "libpp/select/time/time_steps.h"

namespace op {
namespace {

using GroupValues = std::vector<DimensionValue>;

// What one dimension makes of counts.
class GroupAxis {
 public:
  GroupAxis(const Selection& selection, const Dimension& dimension, bool long_names)
      : selection_(selection),
        dimension_(dimension),
        long_names_(long_names),
        step_ns_(is(dimension::kTime) ? time_step_ns(selection) : 0) {}

  bool is(std::string_view tag) const { return dimension_.tag == tag; }
  bool looks_at_code() const { return is(dimension::kLibrary) || is(dimension::kKernel); }
  uint64_t step_of(const Count& count) const {
    return step_ns_ == 0 ? 0 : (count.begin_ns + count.span_ns / 2) / step_ns_;
  }

  std::vector<std::string> columns() const {
    if (is(dimension::kProcess)) return {"pid", "command"};
    if (is(dimension::kThread)) return {"tid", "thread"};
    if (is(dimension::kRun)) return {"run", "target"};
    if (is(dimension::kLibrary)) return {"binary"};
    if (is(dimension::kKernel)) return {"mode"};
    return {dimension_.tag + (dimension_.unit.empty() ? "" : "_" + dimension_.unit)};
  }

  // Appends what tells the count's group from others.
  void identify(const Count& count, GroupValues& key) const {
    const Context& context = selection_.profile.contexts[count.context];
    key.push_back(value_of(count));
    if (is(dimension::kLibrary)) key.emplace_back(images()[selection_.leaf_image(count)].path);
    if (is(kApplicationTag)) key.emplace_back(images()[context.application].path);
    if (!is(dimension::kProcess) && !is(dimension::kThread)) return;
    // A process has a row for each program that it ran.
    key.insert(key.end(),
               {int64_t{context.run}, int64_t{context.pid}, int64_t{context.application}});
    if (is(dimension::kThread) && context.tid == kMerged) key.emplace_back(context.thread_name);
  }

  // Appends its columns to each group's values. `examples` has a count of each group.
  void describe(const std::vector<const Count*>& examples, std::vector<GroupValues>& groups) const {
    const std::vector<std::string> commands =
        is(dimension::kProcess) ? commands_of(examples) : std::vector<std::string>();
    for (size_t group = 0; group < groups.size(); ++group) {
      const Context& context = selection_.profile.contexts[examples[group]->context];
      GroupValues& values = groups[group];
      values.push_back(value_of(*examples[group]));
      if (is(dimension::kProcess)) values.emplace_back(commands[group]);
      if (is(dimension::kThread)) values.emplace_back(context.thread_name);
      if (is(dimension::kRun)) values.emplace_back(target_of(context.run));
    }
  }

 private:
  const std::vector<Image>& images() const { return selection_.profile.images; }

  DimensionValue value_of(const Count& count) const {
    const Context& context = selection_.profile.contexts[count.context];
    if (dimension_.in_context()) return dimension_.value_in(context);
    const Metric& metric = selection_.info.metrics[count.metric];
    if (is(dimension::kEvent)) return metric.name;
    if (is(dimension::kUnitMask)) return static_cast<int64_t>(metric.unit_mask);
    if (is(dimension::kTime)) {
      return count.begin_ns == 0 ? DimensionValue() : format_local_time(step_of(count) * step_ns_);
    }
    const Image& image =
        images()[looks_at_code() ? selection_.leaf_image(count) : context.application];
    if (!is(dimension::kKernel)) return std::string(image_name(image, long_names_));
    const ImageTraits& traits = traits_of(image);
    return traits.is_marker ? image.path : traits.is_kernel ? "kernel" : "user";
  }

  std::string target_of(int32_t number) const {
    const RunInfo* run = run_numbered(selection_.info, number);
    return run != nullptr ? run->target : "";
  }

  std::vector<std::string> commands_of(const std::vector<const Count*>& examples) const {
    const ProcessCommands known(selection_.info, selection_.profile);
    std::vector<Arguments> commands;
    for (const Count* count : examples) {
      const Context& context = selection_.profile.contexts[count->context];
      commands.push_back(known.of(context.run, context.pid, images()[context.application]));
    }
    if (!long_names_) return tell_commands_apart(commands);
    std::vector<std::string> lines;
    for (const Arguments& command : commands) lines.push_back(absl::StrJoin(command, " "));
    return lines;
  }

  const Selection& selection_;
  const Dimension& dimension_;
  bool long_names_;
  uint64_t step_ns_;
};

// Counts that no axis could tell apart.
struct GroupCell {
  const Count* example = nullptr;
  uint64_t samples = 0;
  uint32_t group = 0;
};

// Also gives `cell_of` each count's.
std::vector<GroupCell> find_cells(const Selection& selection, const std::vector<GroupAxis>& axes,
                                  std::vector<uint32_t>& cell_of) {
  const bool by_code = std::ranges::any_of(axes, &GroupAxis::looks_at_code);
  absl::flat_hash_map<std::tuple<ContextId, MetricId, ImageId, uint64_t>, uint32_t> index;
  std::vector<GroupCell> cells;
  for (const Count& count : selection.profile.counts) {
    uint64_t step = 0;
    for (const GroupAxis& axis : axes) step += axis.step_of(count);
    const auto [entry, is_new] = index.try_emplace(
        {count.context, count.metric, by_code ? selection.leaf_image(count) : 0, step},
        cells.size());
    if (is_new) cells.push_back({&count});
    cells[entry->second].samples += count.samples;
    cell_of.push_back(entry->second);
  }
  return cells;
}

// A thread's number and name say little without its process.
Dimensions with_processes(Dimensions grouping) {
  const auto thread = std::ranges::find(grouping, dimension::kThread, &Dimension::tag);
  if (thread != grouping.end() && find_dimension(grouping, dimension::kProcess) == nullptr) {
    grouping.insert(thread + 1, *find_dimension(built_in_dimensions(), dimension::kProcess));
  }
  return grouping;
}

}  // namespace

GroupKeys::GroupKeys(const Selection& selection, const Dimensions& grouping, bool long_names) {
  const Dimensions shown = with_processes(grouping);
  std::vector<GroupAxis> axes;
  for (const Dimension& each : shown) axes.emplace_back(selection, each, long_names);
  std::vector<GroupCell> cells = find_cells(selection, axes, groups_);

  std::map<GroupValues, std::vector<GroupCell*>> members;
  for (GroupCell& cell : cells) {
    GroupValues key;
    for (const GroupAxis& axis : axes) axis.identify(*cell.example, key);
    members[std::move(key)].push_back(&cell);
  }
  // A thread that was renamed goes by the name under which it was busiest.
  std::vector<const Count*> examples;
  for (const auto& [key, group] : members) {
    for (GroupCell* cell : group) cell->group = examples.size();
    examples.push_back(std::ranges::max(group, {}, &GroupCell::samples)->example);
  }
  for (uint32_t& group : groups_) group = cells[group].group;

  values_.resize(examples.size());
  for (const GroupAxis& axis : axes) {
    for (std::string& column : axis.columns()) columns_.push_back(std::move(column));
    axis.describe(examples, values_);
  }
}

}  // namespace op
