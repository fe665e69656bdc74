#include "libpp/report/waiting/deadlocks.h"

#include <algorithm>
#include <map>
#include <set>

#include "libop/base/clock.h"
#include "libpp/report/waiting/activity.h"

namespace op {
namespace {

// Anything shorter may be a holder that changed just after it was read.
constexpr uint64_t kShortestDeadlockNs = 50 * kMillisecondNs;
// A thread that is killed in a deadlock runs once more, to exit.
constexpr uint64_t kLongestExitNs = 20 * kMillisecondNs;

struct LastWait {
  const Count* wait = nullptr;  // its last for a mutex with a known holder
  std::vector<const Count*> counts;
  uint64_t hidden_ns = 0;  // that the specification left out, and that may have been at any time
};
using LastWaits = std::map<ThreadKey, LastWait>;

LastWaits find_last_waits(const Selection& selection) {
  const Profile& profile = selection.profile;
  LastWaits threads;
  for (const Count& count : profile.counts) {
    const Context& context = profile.contexts[count.context];
    if (context.tid == kMerged || !holder_of(context)) continue;
    const Count*& last = threads[thread_of(context)].wait;
    if (last == nullptr || ends_later(count, *last)) last = &count;
  }
  for (ContextId id = 0; id < selection.context_weights.size(); ++id) {
    const auto thread = threads.find(thread_of(profile.contexts[id]));
    if (thread != threads.end() && !activity_of(profile.contexts[id]).state.empty()) {
      thread->second.hidden_ns += selection.context_weights[id];
    }
  }
  for (const Count& count : profile.counts) {
    const auto thread = threads.find(thread_of(profile.contexts[count.context]));
    if (thread != threads.end() && is_wall_clock(selection, count)) {
      thread->second.counts.push_back(&count);
      thread->second.hidden_ns -= std::min(thread->second.hidden_ns, count.weight);
    }
  }
  return threads;
}

bool did_nothing_more(const Profile& profile, const LastWait& thread) {
  uint64_t later_ns = thread.hidden_ns;
  for (const Count* count : thread.counts) {
    const Activity activity = activity_of(profile.contexts[count->context]);
    if (count->begin_ns >= thread.wait->bucket().end_ns &&
        activity.state != thread_state::kRunnable) {
      later_ns += count->weight;
    }
  }
  return later_ns <= kLongestExitNs;
}

bool is_last_wait(const Profile& profile, const LastWait& thread, const Count& count) {
  const Context& context = profile.contexts[count.context];
  const Context& last = profile.contexts[thread.wait->context];
  return lock_of(context) == lock_of(last) && holder_of(context) == holder_of(last);
}

// Counts say how much of a time bucket a wait took, but not which part. So after `from_ns`, all of
// the cycle were waiting at once for at least the shortest of their waits, less all else that any
// of them did.
uint64_t time_spent_together(const Profile& profile, const std::vector<const LastWait*>& cycle,
                             uint64_t from_ns) {
  uint64_t shortest_ns = UINT64_MAX;
  uint64_t other_ns = 0;
  for (const LastWait* thread : cycle) {
    uint64_t waited_ns = 0;
    other_ns += thread->hidden_ns;
    for (const Count* count : thread->counts) {
      const Interval bucket = count->bucket();
      const uint64_t cut_ns = std::clamp(from_ns, bucket.begin_ns, bucket.end_ns);
      if (is_last_wait(profile, *thread, *count)) {
        waited_ns += count->weight - std::min(count->weight, cut_ns - bucket.begin_ns);
      } else {
        other_ns += std::min(count->weight, bucket.end_ns - cut_ns);
      }
    }
    shortest_ns = std::min(shortest_ns, waited_ns);
  }
  return shortest_ns - std::min(shortest_ns, other_ns);
}

// The bound is best from about when the last of them stopped doing anything else.
uint64_t time_spent_together(const Profile& profile, const std::vector<const LastWait*>& cycle) {
  Interval latest;
  for (const LastWait* thread : cycle) {
    for (const Count* count : thread->counts) {
      if (!is_last_wait(profile, *thread, *count) && count->begin_ns < thread->wait->begin_ns &&
          count->bucket().end_ns > latest.end_ns) {
        latest = count->bucket();
      }
    }
  }
  return std::max(time_spent_together(profile, cycle, latest.begin_ns),
                  time_spent_together(profile, cycle, latest.end_ns));
}

}  // namespace

std::vector<Deadlock> find_deadlocks(const Selection& selection) {
  const Profile& profile = selection.profile;
  const LastWaits threads = find_last_waits(selection);
  std::vector<Deadlock> deadlocks;
  std::set<ThreadKey> visited;
  for (auto start = threads.begin(); start != threads.end(); ++start) {
    std::vector<const LastWait*> cycle;
    auto thread = start;
    while (thread != threads.end() && visited.insert(thread->first).second) {
      cycle.push_back(&thread->second);
      const Context& context = profile.contexts[thread->second.wait->context];
      thread = threads.find({context.run, holder_of(context).value_or(kMerged)});
    }
    if (thread == threads.end()) continue;
    cycle.erase(cycle.begin(), std::ranges::find(cycle, &thread->second));
    const auto is_stuck = [&](const LastWait* each) { return did_nothing_more(profile, *each); };
    if (cycle.empty() || !std::ranges::all_of(cycle, is_stuck)) continue;
    Deadlock deadlock{.lasted_ns = time_spent_together(profile, cycle)};
    for (const LastWait* member : cycle) deadlock.waits.push_back(member->wait);
    if (deadlock.lasted_ns >= kShortestDeadlockNs) deadlocks.push_back(std::move(deadlock));
  }
  return deadlocks;
}

}  // namespace op
