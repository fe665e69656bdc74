#include "libpp/live/live_tally.h"

#include <algorithm>
#include <numeric>

namespace op {

bool StackCharger::meet(uint32_t routine) {
  if (routine >= last_walk_.size()) last_walk_.resize(names_.routine_count());
  return std::exchange(last_walk_[routine], walk_) == walk_;
}

const std::vector<LiveTally::Key>& StackCharger::keys_of(StackId stack) {
  using Kind = LiveTally::Kind;
  const LiveNames::Place sampled = numbers_.place(chunk_.stacks[stack].frame);
  keys_.assign({{.routine = sampled.routine, .to = sampled.offset.value}});
  stack = chunk_.stacks[stack].parent;
  if (stack == kStackRoot) return keys_;

  ++walk_;
  uint32_t callee = sampled.routine;
  meet(callee);
  for (; !is_root(stack); stack = chunk_.stacks[stack].parent) {
    const auto [caller, offset] = numbers_.place(chunk_.stacks[stack].frame);
    const LiveTally::Key call{.routine = caller, .kind = Kind::call, .to = callee};
    const bool recurs = meet(caller);
    if (!recurs) keys_.push_back({.routine = caller, .kind = Kind::through, .to = offset.value});
    if (!recurs || std::find(keys_.rbegin(), keys_.rend(), call) == keys_.rend()) {
      keys_.push_back(call);
    }
    callee = caller;
  }
  if (stack == kTruncatedRoot) {
    keys_.push_back({.routine = LiveNames::kCutCallers, .kind = Kind::call, .to = callee});
  }
  return keys_;
}

uint32_t BoundedTally::stand_in(const LiveNames& names, uint32_t task) const {
  const auto is_folded = [&](uint32_t id) { return id < folded_.size() && folded_[id]; };
  const LiveNames::Task& known = names.task(task);
  if (is_folded(known.process)) return known.program;
  return is_folded(task) ? known.process : task;
}

void BoundedTally::stay_within_limit(const LiveNames& names) {
  if (tally_.amounts.size() <= most_entries_) return;
  fold_lightest(names, /*whole_processes=*/false);
  if (tally_.amounts.size() > most_entries_ / 2) fold_lightest(names, /*whole_processes=*/true);
  // So much different code has run that nothing more can be folded.
  most_entries_ = std::max(most_entries_, tally_.amounts.size() * 3 / 2);
}

void BoundedTally::fold_lightest(const LiveNames& names, bool whole_processes) {
  constexpr size_t kAlwaysKept = 8;
  std::vector<uint64_t> samples(names.task_count());
  std::vector<size_t> entries(names.task_count());
  for (const auto& [key, amount] : tally_.amounts) {
    const LiveNames::Task& task = names.task(key.task);
    if ((whole_processes ? task.pid : task.tid) == kMerged) continue;
    const uint32_t id = whole_processes ? task.process : key.task;
    ++entries[id];
    if (key.kind == LiveTally::Kind::self) samples[id] += amount.samples;
  }
  std::vector<uint32_t> busiest(samples.size());
  std::iota(busiest.begin(), busiest.end(), 0);
  std::ranges::stable_sort(busiest, std::greater(), [&](uint32_t id) { return samples[id]; });
  folded_.resize(samples.size());
  size_t so_far = 0;
  for (size_t rank = 0; rank < busiest.size(); ++rank) {
    const uint32_t id = busiest[rank];
    so_far += entries[id];
    if (entries[id] != 0 && rank >= kAlwaysKept && so_far > most_entries_ / 4) folded_[id] = true;
  }

  LiveTally smaller;
  for (const auto& [key, amount] : tally_.amounts) {
    LiveTally::Key coarser = key;
    coarser.task = stand_in(names, key.task);
    smaller.amounts[coarser] += amount;
  }
  tally_ = std::move(smaller);
}

}  // namespace op
