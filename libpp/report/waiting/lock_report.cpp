#include "libpp/report/waiting/lock_report.h"

#include <algorithm>
#include <map>
#include <set>

namespace op {
namespace {

struct LockTally {
  bool is_contended = false;
  std::set<ThreadKey> threads;
  std::map<StackId, uint64_t> ns_by_stack;
};

std::vector<WaitedLock::Path> ranked_paths(const LockTally& tally, OwnCallers& callers) {
  // Two stacks are one path if they differ only further up than the line that waited.
  using Likeness = std::pair<SourceLine, std::vector<const Function*>>;
  std::map<Likeness, size_t> index;
  std::vector<WaitedLock::Path> paths;
  for (const auto& [stack, ns] : tally.ns_by_stack) {
    std::vector<InlineFrame> path = callers.own_path(stack);
    Likeness likeness{path.front().location, {}};
    for (const InlineFrame& level : path) likeness.second.push_back(level.function);
    const auto [entry, is_new] = index.try_emplace(std::move(likeness), paths.size());
    if (is_new) paths.push_back({.callers = std::move(path)});
    paths[entry->second].ns += ns;
  }
  std::ranges::stable_sort(paths, std::greater(), &WaitedLock::Path::ns);
  return paths;
}

}  // namespace

std::vector<WaitedLock> rank_locks(const Selection& selection, OwnCallers& callers) {
  const Profile& profile = selection.profile;
  // Threads are joined on futexes of their own, which are of no interest one by one.
  std::map<std::tuple<ImageId, std::string_view, std::string_view>, LockTally> tallies;
  for (const Count& count : profile.counts) {
    const Context& context = profile.contexts[count.context];
    const Activity activity = activity_of(context);
    if (activity.wait != wait_reason::kLock) continue;
    const std::string_view kind = activity.lock_kind.empty() ? "unknown" : activity.lock_kind;
    const std::string_view name = kind == lock_kind::kJoin ? "" : lock_of(context);
    LockTally& tally = tallies[{context.application, name, kind}];
    tally.is_contended = activity.is_contention();
    tally.threads.insert(thread_of(context));
    tally.ns_by_stack[callers.own_end(count.stack)] += count.weight;
  }
  std::vector<WaitedLock> locks;
  for (const auto& [key, tally] : tallies) {
    WaitedLock& lock = locks.emplace_back();
    std::tie(lock.application, lock.name, lock.kind) = key;
    lock.is_contended = tally.is_contended;
    lock.threads = tally.threads.size();
    lock.paths = ranked_paths(tally, callers);
    for (const WaitedLock::Path& path : lock.paths) lock.ns += path.ns;
  }
  std::ranges::stable_sort(locks, std::greater(), &WaitedLock::ns);
  return locks;
}

}  // namespace op
