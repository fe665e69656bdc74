#include "libpp/select/sessions/session_merger.h"

#include <algorithm>
#include <map>
#include <set>

#include "libop/session/hosts.h"
#include "libop/session/legacy/legacy_session.h"
#include "libop/session/metrics/heap_metrics.h"
#include "libop/session/profile_builder.h"
#include "libop/session/reading/anonymous_regions.h"
#include "libop/session/reading/session_reader.h"
#include "libpp/select/sessions/host_labels.h"

namespace op {
namespace {

void renumber_metrics(Profile& profile, const std::vector<MetricId>& new_ids) {
  for (Count& count : profile.counts) count.metric = new_ids[count.metric];
  for (Arc& arc : profile.arcs) arc.metric = new_ids[arc.metric];
}

// Also puts them in OProfile's column order.
void unite_equal_metrics(Selection& selection, bool ignore_mask) {
  std::vector<Metric>& events = selection.info.metrics;
  const auto key_of = [&](Metric metric) {
    if (ignore_mask) metric.unit_mask = 0;
    return metric.identity();
  };
  std::map<decltype(key_of(events[0])), std::vector<MetricId>> groups;
  for (MetricId id = 0; id < events.size(); ++id) groups[key_of(events[id])].push_back(id);

  std::vector<Metric> united;
  std::vector<MetricId> new_ids(events.size());
  for (const auto& [key, members] : groups) {
    Metric event = events[members.front()];
    for (const MetricId id : members) {
      new_ids[id] = united.size();
      if (events[id].unit_mask == event.unit_mask) continue;
      event.unit_mask |= events[id].unit_mask;
      event.unit_mask_description = "multiple flags";
    }
    united.push_back(std::move(event));
  }
  events = std::move(united);
  renumber_metrics(selection.profile, new_ids);
}

Session read_any_session(const Path& directory, const ReadPlan& plan, bool by_host) {
  Session session =
      is_native_session(directory) ? read_session(directory, plan) : read_legacy_session(directory);
  if (by_host) label_with_host(session);
  if (!session.info.legacy) join_anonymous_regions(session.profile);
  std::erase_if(session.profile.counts, [](const Count& count) { return count.samples == 0; });
  for (Count& count : session.profile.counts) {
    count.weight = weight_of(count, session.info.metrics[count.metric]);
  }
  return session;
}

void append_info(SessionInfo& info, const SessionInfo& other) {
  info.metrics.insert(info.metrics.end(), other.metrics.begin(), other.metrics.end());
  info.runs.insert(info.runs.end(), other.runs.begin(), other.runs.end());
  info.declare(other.declared);
  // A dimension stays apart only if every session has it so.
  std::erase_if(info.separation,
                [&](const std::string& tag) { return !other.separation.contains(tag); });
}

// Numbers the metrics and runs of `profile` to follow those that `earlier` has.
void renumber_after(const SessionInfo& earlier, Profile& profile) {
  for (Count& count : profile.counts) count.metric += earlier.metrics.size();
  for (Arc& arc : profile.arcs) arc.metric += earlier.metrics.size();
  for (Context& context : profile.contexts) {
    if (context.run != kMerged)
      context.run = static_cast<int32_t>(context.run + earlier.runs.size());
  }
}

}  // namespace

void describe_sessions(Selection& selection) {
  bool is_first = true;
  std::set<std::string> hosts;
  selection.extent.emplace();
  for (const Path& directory : selection.directories) {
    const SessionOutline outline =
        is_native_session(directory) ? read_outline(directory) : SessionOutline();
    if (!outline.extent) selection.extent.reset();
    if (selection.extent) selection.extent->add(*outline.extent);
    if (outline.info.format_version == 0) continue;
    if (!outline.info.machine.host_name.empty()) hosts.insert(outline.info.machine.host_name);
    if (std::exchange(is_first, false)) {
      selection.info = outline.info;
    } else {
      append_info(selection.info, outline.info);
    }
  }
  if (hosts.size() > 1) selection.info.declare({host_dimension()});
  selection.dimensions = selection.info.dimensions();
}

void read_sessions(Selection& selection, const ReadPlan& plan) {
  const bool by_host = find_dimension(selection.dimensions, dimension::kHost) != nullptr;
  Session first = read_any_session(selection.directories.front(), plan, by_host);
  selection.info = std::move(first.info);
  selection.profile = std::move(first.profile);
  selection.warnings = std::move(first.warnings);
  selection.coarsening = std::move(first.coarsening);
  if (selection.directories.size() > 1) {
    ProfileBuilder builder;
    builder.add(selection.profile);
    for (size_t i = 1; i < selection.directories.size(); ++i) {
      Session next = read_any_session(selection.directories[i], plan, by_host);
      renumber_after(selection.info, next.profile);
      append_info(selection.info, next.info);
      builder.add(next.profile);
      selection.coarsening.merged.merge(next.coarsening.merged);
      selection.coarsening.bucket_ns =
          std::max(selection.coarsening.bucket_ns, next.coarsening.bucket_ns);
      selection.warnings.insert(selection.warnings.end(), next.warnings.begin(),
                                next.warnings.end());
    }
    selection.profile = std::move(builder).finish();
  }
  unite_equal_metrics(selection, /*ignore_mask=*/false);
}

void merge_unit_masks(Selection& selection) {
  unite_equal_metrics(selection, /*ignore_mask=*/true);
}

std::vector<bool> find_varied_periods(const Selection& selection) {
  std::vector<bool> varied(selection.info.metrics.size());
  std::vector<uint64_t> periods(varied.size());
  for (const Count& count : selection.profile.counts) {
    uint64_t& period = periods[count.metric];
    if (period == 0) period = count.weight / count.samples;
    if (count.weight != count.samples * period) varied[count.metric] = true;
  }
  return varied;
}

uint64_t weight_of(const Count& count, const Metric& metric) {
  // A block of no bytes really has no weight, and nor has a probe that never fired.
  if (count.weight != 0 || metric.exact || heap::is_heap_metric(metric)) return count.weight;
  return count.samples * std::max<uint64_t>(metric.count, 1);
}

}  // namespace op
