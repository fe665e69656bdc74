#include "libpp/report/groups/group_report.h"

#include <absl/container/flat_hash_map.h>

#include <algorithm>

#include "libpp/report/annotate/tally.h"
#include "libpp/report/inlined_copies.h"
#include "libpp/select/grouping.h"

namespace op {
namespace {

// Adds up the functions of one group's counts.
class GroupFunctions {
 public:
  GroupFunctions(const ResolvedProfile& profile, const GroupOptions& options)
      : profile_(profile),
        options_(options),
        principals_(principal_functions(profile)),
        last_charged_(profile.function_count()) {}

  void fill(GroupReport::Row& group, const std::vector<const Count*>& counts) {
    index_.clear();
    for (const Count* count : counts) {
      row_of(profile_.leaf_function(*count))
          .self.add(profile_.selection().class_of(*count), amount_of(*count));
      if (options_.inclusive) charge_stack(*count);
    }
    const auto rank = options_.inclusive ? &Row::total : &Row::self;
    std::erase_if(rows_, [&](const Row& row) {
      return !profile_.is_listed(row.function) ||
             !(row.*rank).reaches(options_.threshold, group.amounts);
    });
    std::ranges::sort(rows_, [&](const Row& a, const Row& b) {
      if (is_hotter(a.*rank, b.*rank)) return true;
      if (is_hotter(b.*rank, a.*rank)) return false;
      return std::tie(profile_.function(a.function).name, a.function) <
             std::tie(profile_.function(b.function).name, b.function);
    });
    group.functions = std::exchange(rows_, {});
  }

 private:
  using Row = GroupReport::FunctionRow;

  Row& row_of(FunctionId function) {
    const auto [entry, is_new] = index_.try_emplace(principals_[function], rows_.size());
    if (is_new) rows_.push_back({.function = entry->first});
    return rows_[entry->second];
  }

  void charge_stack(const Count& count) {
    const std::vector<Stack>& stacks = profile_.profile().stacks;
    for (StackId stack = count.stack; !is_root(stack); stack = stacks[stack].parent) {
      for (const Site& site : profile_.sites(stacks[stack].frame)) {
        if (std::exchange(last_charged_[principals_[site.function]], &count) == &count) continue;
        row_of(site.function).total.add(profile_.selection().class_of(count), amount_of(count));
      }
    }
  }

  const ResolvedProfile& profile_;
  const GroupOptions& options_;
  std::vector<FunctionId> principals_;
  std::vector<const Count*> last_charged_;  // by function
  absl::flat_hash_map<FunctionId, size_t> index_;
  std::vector<Row> rows_;
};

}  // namespace

GroupReport build_group_report(const Selection& selection, const GroupOptions& options) {
  const Dimensions grouping = grouping_dimensions(selection.dimensions, options.by);
  GroupReport report{.keys = GroupKeys(selection, grouping, options.long_names),
                     .totals = class_totals(selection)};
  std::vector<GroupReport::Row>& rows = report.rows;
  for (uint32_t group = 0; group < report.keys.size(); ++group) rows.push_back({.group = group});
  const std::vector<Count>& counts = selection.profile.counts;
  for (size_t id = 0; id < counts.size(); ++id) {
    rows[report.keys.group_of(id)].amounts.add(selection.class_of(counts[id]),
                                               amount_of(counts[id]));
  }
  std::erase_if(rows, [&](const GroupReport::Row& row) {
    return !row.amounts.reaches(options.threshold, report.totals);
  });
  if (grouping.front().home != Dimension::Home::time) {
    std::ranges::stable_sort(rows, is_hotter, &GroupReport::Row::amounts);
  }
  if (options.reverse) std::ranges::reverse(rows);
  return report;
}

GroupReport build_group_report(const ResolvedProfile& profile, const GroupOptions& options) {
  GroupReport report = build_group_report(profile.selection(), options);
  const std::vector<Count>& counts = profile.profile().counts;
  std::vector<std::vector<const Count*>> members(report.keys.size());
  for (size_t id = 0; id < counts.size(); ++id) {
    members[report.keys.group_of(id)].push_back(&counts[id]);
  }
  GroupFunctions functions(profile, options);
  for (GroupReport::Row& row : report.rows) functions.fill(row, members[row.group]);
  return report;
}

}  // namespace op
