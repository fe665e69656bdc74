#include "libpp/select/levels.h"

#include <map>
#include <tuple>

#include "libop/session/hosts.h"

namespace op {

void keep_highest_readings(Selection& selection, const Dimensions& grouping) {
  using Reading = std::tuple<MetricId, int32_t, uint64_t, DimensionValue>;  // run, time, host
  const Dimension host = host_dimension();
  const auto is_level = [&](const Count& count) {
    return selection.info.metrics[count.metric].combining == Combining::level;
  };
  const auto reading_of = [&](const Count& count) {
    const Context& context = selection.profile.contexts[count.context];
    return Reading(count.metric, context.run, count.begin_ns, host.value_in(context));
  };
  std::map<Reading, uint64_t> heights;
  for (const Count& count : selection.profile.counts) {
    if (is_level(count)) heights[reading_of(count)] += count.weight;
  }
  if (heights.empty()) return;

  const bool by_run = selection.apart.contains(dimension::kRun) ||
                      find_dimension(grouping, dimension::kRun) != nullptr;
  const auto contest_of = [&](const Reading& reading) {
    return Reading(std::get<0>(reading), by_run ? std::get<1>(reading) : kMerged, 0,
                   std::get<3>(reading));
  };
  std::map<Reading, Reading> highest;
  for (const auto& [reading, height] : heights) {
    Reading& winner = highest.try_emplace(contest_of(reading), reading).first->second;
    if (height > heights.at(winner)) winner = reading;
  }
  std::erase_if(selection.profile.counts, [&](const Count& count) {
    return is_level(count) && highest.at(contest_of(reading_of(count))) != reading_of(count);
  });
}

}  // namespace op
