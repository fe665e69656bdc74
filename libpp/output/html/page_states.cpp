#include "libpp/output/html/page_states.h"

#include <algorithm>
#include <map>

#include "libpp/output/waiting/state_tones.h"

namespace op {
namespace {

constexpr size_t kMostLanes = 200;

struct PageLane {
  const Count* latest = nullptr;  // a thread's name may change
  uint64_t active_ns = 0;         // in any tone but the last
  int32_t row = 0;
};

// An idle pool has a name and no number.
using PageLaneKey = std::pair<ThreadKey, std::string_view>;
PageLaneKey lane_key(const Context& context) {
  return {thread_of(context), context.tid == kMerged ? std::string_view(context.thread_name) : ""};
}

std::string lane_label(const Profile& profile, const Context& context) {
  const std::string name = thread_name_of(profile, context);
  return context.tid == kMerged ? name : fmt::format("{} ({})", name, context.tid);
}

}  // namespace

PageStates page_states(const Selection& selection) {
  const Profile& profile = selection.profile;
  std::map<PageLaneKey, PageLane> lanes;
  for (const Count& count : profile.counts) {
    if (!is_wall_clock(selection, count)) continue;
    const Context& context = profile.contexts[count.context];
    PageLane& lane = lanes[lane_key(context)];
    if (lane.latest == nullptr || count.begin_ns > lane.latest->begin_ns) lane.latest = &count;
    if (tone_of(activity_of(context)) + 1 < kStateTones.size()) lane.active_ns += count.weight;
  }
  std::vector<PageLane*> ranked;
  ranked.reserve(lanes.size());
  for (auto& [key, lane] : lanes) ranked.push_back(&lane);
  const auto context_of = [&](const PageLane* lane) -> const Context& {
    return profile.contexts[lane->latest->context];
  };
  if (ranked.empty()) return {};
  // Of very many threads the most active stay, and they are shown in the order of their starts.
  std::stable_sort(ranked.begin(), ranked.end(), [](const PageLane* a, const PageLane* b) {
    return a->active_ns > b->active_ns;
  });
  const size_t shown = ranked.size() <= kMostLanes ? ranked.size() : kMostLanes - 1;
  const auto place_of = [&](const PageLane* lane) {
    const Context& context = context_of(lane);
    return std::pair(context.run, static_cast<uint32_t>(context.tid));  // idle pools come last
  };
  std::stable_sort(ranked.begin(), ranked.begin() + static_cast<ptrdiff_t>(shown),
                   [&](const PageLane* a, const PageLane* b) { return place_of(a) < place_of(b); });

  PageStates states;
  for (size_t rank = 0; rank < ranked.size(); ++rank) {
    ranked[rank]->row = static_cast<int32_t>(std::min(rank, shown));
    const Context& context = context_of(ranked[rank]);
    if (rank < shown) states.lanes.emplace_back(lane_label(profile, context), context.tid);
  }
  if (shown < ranked.size()) {
    states.lanes.emplace_back(fmt::format("{} more threads", ranked.size() - shown), kMerged);
  }
  for (const Context& context : profile.contexts) {
    const auto lane = lanes.find(lane_key(context));
    const Activity activity = activity_of(context);
    const std::string_view lock = activity.is_contention() ? lock_of(context) : "";
    states.contexts.emplace_back(
        lane == lanes.end() ? -1 : lane->second.row, tone_of(activity),
        fmt::format("{}{}{}", activity.word(), lock.empty() ? "" : " ", lock));
  }
  return states;
}

}  // namespace op
