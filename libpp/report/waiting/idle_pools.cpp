#include "libpp/report/waiting/idle_pools.h"

#include <algorithm>
#include <map>

#include "libop/session/processes.h"
#include "libop/session/profile_builder.h"
#include "libpp/report/waiting/state_frames.h"
#include "libpp/select/sessions/runs.h"

namespace op {
namespace {

// What it takes for threads that wait in the same place to be an idle pool.
struct PoolRule {
  size_t fewest_threads;
  uint64_t most_running_per_mille;
};
constexpr PoolRule kAwaitingWork{3, 10};
// Sleeping or reading may be the work itself, so these must be many, and hardly ever wake.
constexpr PoolRule kPerhapsWorking{8, 1};
// Most threads of a whole system wait like this, but in one program it is how time is lost.
constexpr PoolRule kOnlyAmongOthers{SIZE_MAX, 1};
// Threads that wait alone, each in its own place, as a virtual machine's helpers do.
constexpr size_t kFewestIdleLoners = 4;

const PoolRule* rule_for_wait(const Activity& activity, OwnCallers& callers, StackId stack) {
  using namespace wait_reason;
  const std::string_view word = activity.word();
  if (word == lock_kind::kCondition || word == lock_kind::kSemaphore || word == kPoll) {
    return &kAwaitingWork;
  }
  const bool is_bare_futex = word == kLock && activity.lock_kind == lock_kind::kFutex;
  if (is_bare_futex || word == kChild || word == lock_kind::kJoin) return &kOnlyAmongOthers;
  if (word != kNetwork && word != kOther && word != kSleep && word != kPipe) return nullptr;
  for (const FrameId frame : callers.runtime_end(stack)) {
    const std::string& name = callers.symbolizer().function(frame).name;
    for (const char* part : {"accept", "sigwait", "sigtimedwait", "sigsuspend", "pause"}) {
      if (name.find(part) != std::string::npos) return &kAwaitingWork;
    }
  }
  return word == kOther ? &kOnlyAmongOthers : &kPerhapsWorking;
}

struct ThreadHabits {
  // Of all that it did in the period, whatever the specification chose.
  uint64_t total_ns = 0;
  uint64_t running_ns = 0;
  uint64_t runnable_ns = 0;
  int32_t pid = kMerged;
  uint64_t longest_ns = 0;  // in one context, whose application it goes by
  ImageId application = 0;
  bool holds_a_lock = false;
  // Its waits that may be for work, by where they were.
  std::map<std::pair<const Function*, const PoolRule*>, uint64_t> waits;
};
using HabitsByThread = std::map<ThreadKey, ThreadHabits>;

using RulesByWait = std::map<std::pair<ContextId, StackId>, const PoolRule*>;

HabitsByThread observe_threads(const Selection& selection, OwnCallers& callers,
                               RulesByWait& rules) {
  const Profile& profile = selection.profile;
  HabitsByThread threads;
  for (ContextId id = 0; id < selection.context_weights.size(); ++id) {
    const Context& context = profile.contexts[id];
    const Activity activity = activity_of(context);
    const uint64_t weight = selection.context_weights[id];
    if (activity.state.empty() || context.tid == kMerged || weight == 0) continue;
    ThreadHabits& thread = threads[thread_of(context)];
    thread.pid = context.pid;
    if (weight > thread.longest_ns) {
      thread.longest_ns = weight;
      thread.application = context.application;
    }
    thread.total_ns += weight;
    if (activity.is_running()) thread.running_ns += weight;
    if (activity.state == thread_state::kRunnable) thread.runnable_ns += weight;
    if (const auto holder = holder_of(context)) threads[{context.run, *holder}].holds_a_lock = true;
  }
  std::map<std::pair<ContextId, StackId>, uint64_t> weights;
  for (const Count& count : profile.counts) {
    if (is_wall_clock(selection, count)) weights[{count.context, count.stack}] += count.weight;
  }
  for (const auto& [key, weight] : weights) {
    const Context& context = profile.contexts[key.first];
    const PoolRule* rule = rules[key] = rule_for_wait(activity_of(context), callers, key.second);
    const auto thread = threads.find(thread_of(context));
    if (rule == nullptr || thread == threads.end()) continue;
    const FrameId frame = profile.stacks[callers.own_end(key.second)].frame;
    thread->second.waits[{&callers.symbolizer().function(frame), rule}] += weight;
  }
  return threads;
}

// Null unless nearly all its time went to waits of one rule; else the longest of them.
const auto* idle_wait(const ThreadHabits& thread) {
  const auto longest = std::ranges::max_element(thread.waits, {}, [](auto& w) { return w.second; });
  uint64_t waits_ns = 0;
  for (const auto& [wait, ns] : thread.waits) {
    if (wait.second == longest->first.second) waits_ns += ns;
  }
  const bool is_idle =
      longest != thread.waits.end() && !thread.holds_a_lock &&
      thread.runnable_ns * 2 < thread.total_ns &&
      waits_ns * 100 >= (thread.total_ns - thread.runnable_ns) * 95 &&
      thread.running_ns * 1000 <= thread.total_ns * longest->first.second->most_running_per_mille;
  return is_idle ? &longest->first : nullptr;
}

class PoolFinder {
 public:
  PoolFinder(const Selection& selection, OwnCallers& callers)
      : selection_(selection),
        callers_(callers),
        threads_(observe_threads(selection, callers, rules_)) {
    for (const auto& [key, thread] : threads_) {
      Process& process = processes_[{key.run, thread.pid}];
      process.longest_ns = std::max(process.longest_ns, thread.total_ns);
      process.busy_ns += thread.running_ns + thread.runnable_ns;
      if (key.tid == thread.pid) first_pids_.try_emplace({key.run, thread.application}, key.tid);
    }
  }

  std::vector<IdlePool> find() {
    std::map<std::tuple<Scope, std::string, const PoolRule*>, std::vector<ThreadKey>> alike;
    for (const auto& [key, thread] : threads_) {
      const auto* wait = idle_wait(thread);
      if (wait == nullptr || !may_be_folded(key, thread)) continue;
      alike[{scope_of(key, thread), callers_.symbolizer().name(*wait->first), wait->second}]
          .push_back(key);
    }
    std::vector<IdlePool> pools;
    std::map<Scope, IdlePool> loners;
    for (auto& [likeness, members] : alike) {
      const auto& [scope, place, rule] = likeness;
      if (members.size() >= rule->fewest_threads && !is_whole_system(std::get<0>(scope))) {
        pools.push_back({std::move(members), place});
        continue;
      }
      for (const ThreadKey& key : members) {
        if (is_whole_system(key.run)) {
          IdlePool& pool = loners[{key.run, 0, std::get<2>(scope)}];
          pool.threads.push_back(key);
          pool.spans_programs = true;
        } else if (rule == &kAwaitingWork && is_spare_helper(key)) {
          loners[scope].threads.push_back(key);
        }
      }
    }
    for (auto& [scope, pool] : loners) {
      if (pool.threads.size() >= kFewestIdleLoners) pools.push_back(std::move(pool));
    }
    choose_counts(pools);
    return pools;
  }

 private:
  using Scope = std::tuple<int32_t, ImageId, int32_t>;  // run, application, and perhaps process
  struct Process {
    uint64_t longest_ns = 0;
    uint64_t busy_ns = 0;
  };

  // A little work by each of many threads may be all that the program did, and then it stays.
  void choose_counts(std::vector<IdlePool>& pools) const {
    constexpr uint64_t kLeastWorkPercent = 2;  // of one thread's life
    struct Rest {
      std::vector<size_t> counts;
      uint64_t work_ns = 0;
      uint64_t life_ns = 0;
    };
    std::vector<Rest> rests(pools.size());
    std::map<ThreadKey, std::pair<size_t, const PoolRule*>> members;
    for (size_t pool = 0; pool < pools.size(); ++pool) {
      for (const ThreadKey& key : pools[pool].threads) {
        members[key] = {pool, idle_wait(threads_.at(key))->second};
        rests[pool].life_ns = std::max(rests[pool].life_ns, threads_.at(key).total_ns);
      }
    }
    const Profile& profile = selection_.profile;
    for (size_t index = 0; index < profile.counts.size(); ++index) {
      const Count& count = profile.counts[index];
      const Context& context = profile.contexts[count.context];
      const auto member = members.find(thread_of(context));
      if (member == members.end() || !is_wall_clock(selection_, count)) continue;
      const auto [pool, rule] = member->second;
      if (rules_.at({count.context, count.stack}) == rule) {
        pools[pool].counts.push_back(index);
        continue;
      }
      rests[pool].counts.push_back(index);
      if (activity_of(context).state != thread_state::kRunnable)
        rests[pool].work_ns += count.weight;
    }
    for (size_t pool = 0; pool < pools.size(); ++pool) {
      const Rest& rest = rests[pool];
      if (rest.work_ns * 100 >= rest.life_ns * kLeastWorkPercent) continue;
      pools[pool].counts.insert(pools[pool].counts.end(), rest.counts.begin(), rest.counts.end());
    }
  }

  Scope scope_of(ThreadKey key, const ThreadHabits& thread) const {
    return {key.run, thread.application,
            selection_.apart.contains(dimension::kProcess) ? thread.pid : kMerged};
  }

  // And the report is about all of it.
  bool is_whole_system(int32_t number) const {
    const Specification& wanted = selection_.specification;
    const RunInfo* run = run_numbered(selection_.info, number);
    return run != nullptr && run->target == kWholeSystem && wanted.any_images.empty() &&
           wanted.applications.empty() && !wanted.values.contains(dimension::kProcess);
  }

  // A short-lived thread was started for a task. Of a program's main threads, only those of the
  // workers that it forked may go.
  bool may_be_folded(ThreadKey key, const ThreadHabits& thread) const {
    if (thread.total_ns * 4 < processes_.at({key.run, thread.pid}).longest_ns) return false;
    if (key.tid != thread.pid || is_whole_system(key.run)) return true;
    return first_pids_.at({key.run, thread.application}) != key.tid;
  }

  // In a process that does nothing, any thread that waits alone may be the one that hangs it.
  bool is_spare_helper(ThreadKey key) const {
    const ThreadHabits& thread = threads_.at(key);
    const Process& process = processes_.at({key.run, thread.pid});
    return key.tid != thread.pid && process.busy_ns * 10 >= process.longest_ns;
  }

  const Selection& selection_;
  OwnCallers& callers_;
  RulesByWait rules_;
  HabitsByThread threads_;
  std::map<std::pair<int32_t, int32_t>, Process> processes_;   // by run and pid
  std::map<std::pair<int32_t, ImageId>, int32_t> first_pids_;  // by run and application
};

std::string idle_pool_label(const IdlePool& pool) {
  if (pool.spans_programs) return fmt::format("[idle: {} threads, as one]", pool.threads.size());
  return pool.place.empty()
             ? fmt::format("[idle: {} other threads, as one]", pool.threads.size())
             : fmt::format("[idle: {} threads in {}, as one]", pool.threads.size(), pool.place);
}

}  // namespace

std::vector<IdlePool> find_idle_pools(const Selection& selection, OwnCallers& callers) {
  return PoolFinder(selection, callers).find();
}

bool folds_idle_threads(const Selection& selection, const ProfileRequest& request) {
  const auto& chosen = selection.specification.values;
  return !request.show_idle && request.include_symbols.empty() && request.select.by.empty() &&
         selection.specification.thread_names.empty() &&
         !selection.apart.contains(dimension::kThread) && !chosen.contains(dimension::kThread) &&
         !chosen.contains(dimension::kLock);
}

size_t fold_idle_pools(Selection& selection, const std::vector<IdlePool>& pools, ImageId image) {
  Profile& profile = selection.profile;
  size_t threads = 0;
  std::vector<std::vector<Count>> counts(pools.size());
  for (size_t id = 0; id < pools.size(); ++id) {
    threads += pools[id].threads.size();
    for (const size_t index : pools[id].counts) {
      Count& count = profile.counts[index];
      if (count.samples != 0) counts[id].push_back(count);
      count.samples = 0;
    }
  }
  std::erase_if(profile.counts, [](const Count& count) { return count.samples == 0; });

  absl::flat_hash_map<Context, ContextId> contexts;
  for (size_t id = 0; id < pools.size(); ++id) {
    if (counts[id].empty()) continue;
    const IdlePool& pool = pools[id];
    const std::string label = idle_pool_label(pool);
    profile.stacks.push_back({kStackRoot, labelled_frame(profile, image, label)});
    const int32_t pid = profile.contexts[counts[id].front().context].pid;
    const bool is_one_process = std::ranges::all_of(
        counts[id], [&](const Count& each) { return profile.contexts[each.context].pid == pid; });
    for (Count& count : counts[id]) {
      Context context = profile.contexts[count.context];
      context.tid = kMerged;
      context.thread_name = label;
      if (!is_one_process) context.pid = kMerged;
      if (pool.spans_programs) context.application = image;
      const auto [entry, is_new] = contexts.try_emplace(context, profile.contexts.size());
      if (is_new) profile.contexts.push_back(std::move(context));
      count.context = entry->second;
      count.stack = profile.stacks.size() - 1;
    }
    combine_counts(counts[id]);
    for (Count& count : counts[id]) {
      count.weight /= pool.threads.size();
      count.samples = std::max<uint64_t>(count.samples / pool.threads.size(), 1);
      if (count.weight != 0) profile.counts.push_back(count);
    }
  }
  return threads;
}

}  // namespace op
