#include "libpp/report/waiting/row_states.h"

#include <algorithm>

#include "libop/base/text.h"
#include "libpp/report/inlined_copies.h"
#include "libpp/report/waiting/activity.h"

namespace op {

bool RowStates::are_wanted(const ResolvedProfile& profile) {
  const Selection& selection = profile.selection();
  return profile.options().ending == Ending::own_caller && has_wall_clock(selection) &&
         !selection.apart.contains(dimension::kWait);
}

RowStates::RowStates(const ResolvedProfile& profile) {
  const Selection& selection = profile.selection();
  const std::vector<FunctionId> principals = principal_functions(profile);
  for (const Count& count : selection.profile.counts) {
    if (!is_wall_clock(selection, count)) continue;
    const Activity activity = activity_of(selection.profile.contexts[count.context]);
    times_[{selection.charged_application(count), principals[profile.leaf_function(count)]}]
          [activity.word()] += count.weight;
  }
}

std::string RowStates::of(const FlatRow& row) const {
  const auto found = times_.find({row.application, row.function});
  if (found == times_.end()) return "-";
  std::vector<std::pair<uint64_t, std::string_view>> ranked;
  uint64_t whole = 0;
  for (const auto& [word, ns] : found->second) {
    ranked.emplace_back(ns, word);
    whole += ns;
  }
  std::ranges::sort(ranked, std::greater());
  const auto share = [&](size_t rank) { return percent(ranked[rank].first, whole); };
  if (ranked.size() == 1 || share(0) >= 95) return printable(ranked[0].second);
  return printable(
      fmt::format("{}:{:.0f}%,{}:{:.0f}%", ranked[0].second, share(0), ranked[1].second, share(1)));
}

}  // namespace op
