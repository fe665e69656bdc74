#include "libpp/report/waiting/thread_groups.h"

#include <absl/strings/ascii.h>

#include <algorithm>
#include <set>

#include "libpp/report/waiting/idle_pools.h"

namespace op {
namespace {

using TimeByPlace = std::map<std::pair<std::string_view, const Function*>, uint64_t>;

struct ThreadRecord {
  std::map<std::string_view, uint64_t> ns_by_state;
  TimeByPlace places;
  const Count* latest = nullptr;  // its name and program may have changed
  uint64_t longest_ns = 0;
  StackId stack = 0;  // where it spent that
};

// Threads whose numbers were not kept are told apart by their program alone.
using ThreadRecords = std::map<std::pair<ThreadKey, ImageId>, ThreadRecord>;

// `busy_places` gets all but the counts that the pools take in.
ThreadRecords record_threads(const Selection& selection, OwnCallers& callers,
                             const std::vector<IdlePool>& pools, TimeByPlace& busy_places) {
  const Profile& profile = selection.profile;
  std::set<std::pair<ContextId, StackId>> idle;
  for (const IdlePool& pool : pools) {
    for (const size_t index : pool.counts) {
      idle.emplace(profile.counts[index].context, profile.counts[index].stack);
    }
  }
  std::map<std::pair<ContextId, StackId>, uint64_t> weights;
  ThreadRecords threads;
  const auto record_of = [&](const Context& context) -> ThreadRecord& {
    return threads[{thread_of(context), context.tid == kMerged ? context.application : 0}];
  };
  for (const Count& count : profile.counts) {
    if (!is_wall_clock(selection, count)) continue;
    weights[{count.context, count.stack}] += count.weight;
    const Count*& latest = record_of(profile.contexts[count.context]).latest;
    if (latest == nullptr || ends_later(count, *latest)) latest = &count;
  }
  for (const auto& [key, ns] : weights) {
    const auto [context_id, stack] = key;
    const Context& context = profile.contexts[context_id];
    const Activity activity = activity_of(context);
    ThreadRecord& thread = record_of(context);
    const StackId end = activity.is_running() ? stack : callers.own_end(stack);
    const Function& function = callers.symbolizer().function(profile.stacks[end].frame);
    thread.ns_by_state[activity.state_or_wait()] += ns;
    thread.places[{activity.word(), &function}] += ns;
    if (!idle.contains(key)) busy_places[{activity.word(), &function}] += ns;
    if (ns <= thread.longest_ns) continue;
    thread.longest_ns = ns;
    thread.stack = stack;
  }
  return threads;
}

// "worker-12" is "worker-*".
std::string without_numbers(std::string_view name) {
  std::string pattern;
  for (const char c : name) {
    if (!absl::ascii_isdigit(c)) {
      pattern += c;
    } else if (!pattern.ends_with('*')) {
      pattern += '*';
    }
  }
  return pattern;
}

std::vector<TimeSpent> ranked_places(const TimeByPlace& places) {
  std::vector<TimeSpent> ranked;
  for (const auto& [place, ns] : places) ranked.push_back({place.first, place.second, ns});
  std::ranges::sort(ranked, {}, [](const TimeSpent& each) {
    return std::tuple(~each.ns, std::string_view(each.function->name), each.activity);
  });
  return ranked;
}

uint64_t elapsed_in_runs(const Selection& selection, const std::set<int32_t>& numbers) {
  const Interval period = selection.time.value_or(Interval{0, UINT64_MAX});
  uint64_t elapsed_ns = 0;
  int32_t number = 0;
  for (const RunInfo& run : selection.info.runs) {
    if (!numbers.contains(++number) && !numbers.contains(kMerged)) continue;
    const uint64_t begin_ns = std::max(run.start_ns, period.begin_ns);
    elapsed_ns += std::max(std::min(run.end_ns, period.end_ns), begin_ns) - begin_ns;
  }
  return elapsed_ns;
}

}  // namespace

ThreadSummary summarize_threads(const Selection& selection, OwnCallers& callers, bool finds_idle) {
  const Profile& profile = selection.profile;
  const std::vector<IdlePool> pools =
      finds_idle ? find_idle_pools(selection, callers) : std::vector<IdlePool>();
  std::set<ThreadKey> idle;
  for (const IdlePool& pool : pools) idle.insert(pool.threads.begin(), pool.threads.end());

  using Likeness = std::tuple<ImageId, std::string, const Function*, bool, bool>;
  std::map<Likeness, std::pair<ThreadGroup, TimeByPlace>> groups;
  TimeByPlace places;
  std::set<int32_t> runs;
  std::set<std::pair<int32_t, int32_t>> processes;
  const ThreadRecords threads = record_threads(selection, callers, pools, places);
  for (const auto& [key, thread] : threads) {
    const Context& context = profile.contexts[thread.latest->context];
    runs.insert(context.run);
    processes.emplace(context.run, context.pid);
    const bool is_main = context.tid != kMerged && context.tid == context.pid;
    const bool is_idle = idle.contains(key.first);
    const std::string name = thread_name_of(profile, context);
    const Function* entry = is_main ? nullptr : callers.own_entry(thread.stack);
    auto& [group, group_places] =
        groups[{context.application, without_numbers(name), entry, is_main, is_idle}];
    group.name = group.threads++ == 0 || group.name == name ? name : without_numbers(name);
    group.is_main = is_main;
    group.is_idle = is_idle;
    for (const auto& [state, ns] : thread.ns_by_state) {
      group.ns_by_state[state] += ns;
      group.total_ns += ns;
    }
    for (const auto& [place, ns] : thread.places) group_places[place] += ns;
  }

  ThreadSummary summary{.elapsed_ns = elapsed_in_runs(selection, runs),
                        .runs = runs.size(),
                        .processes = processes.size(),
                        .threads = threads.size(),
                        .places = ranked_places(places)};
  for (auto& [likeness, entry] : groups) {
    entry.first.mostly = ranked_places(entry.second).front();
    summary.groups.push_back(std::move(entry.first));
  }
  std::ranges::stable_sort(summary.groups, {}, [&](const ThreadGroup& group) {
    const bool leads = group.is_main && summary.processes == summary.runs;
    return std::tuple(group.is_idle, !leads, ~group.total_ns);
  });
  return summary;
}

}  // namespace op
