#include "daemon/runtimes/jit/code_history.h"

#include <algorithm>

namespace op {
namespace {

template <typename Changes>
auto first_change_after(Changes& changes, uint64_t time_ns) {
  return std::partition_point(changes.begin(), changes.end(),
                              [&](const auto& change) { return change.time_ns <= time_ns; });
}

}  // namespace

CodeHistory::CodeHistory(std::vector<RuntimeAddress> addresses) : addresses_(std::move(addresses)) {
  std::sort(addresses_.begin(), addresses_.end());
  addresses_.erase(std::unique(addresses_.begin(), addresses_.end()), addresses_.end());
  changes_.resize(addresses_.size());
}

size_t CodeHistory::first_at_or_after(RuntimeAddress address) const {
  return std::lower_bound(addresses_.begin(), addresses_.end(), address) - addresses_.begin();
}

bool CodeHistory::wants(RuntimeAddress start, uint64_t size) const {
  const size_t first = first_at_or_after(start);
  return size <= kMaxJitCodeBytes && first < addresses_.size() && addresses_[first] - start < size;
}

bool CodeHistory::overwhelmed() const {
  return codes_.size() > 250'000 || change_count_ > 1'000'000 || steps_ > 50'000'000 ||
         records_ > kMaxJitRecords;
}

void CodeHistory::place(uint64_t time_ns, const JitCode& code) {
  if (!wants(code.start, code.size)) {
    last_placed_at_.erase(code.start);
    return;
  }
  if (overwhelmed()) return;
  const auto index = static_cast<uint32_t>(codes_.size());
  codes_.push_back(code);
  last_placed_at_[code.start] = index;
  for (size_t i = first_at_or_after(code.start);
       i < addresses_.size() && addresses_[i] - code.start < code.size; ++i) {
    record(changes_[i], {time_ns, index});
  }
}

void CodeHistory::remove(uint64_t time_ns, RuntimeAddress start) {
  const auto placed = last_placed_at_.extract(start);
  if (!placed || overwhelmed()) return;
  const uint64_t size = codes_[placed.mapped()].size;
  for (size_t i = first_at_or_after(start); i < addresses_.size() && addresses_[i] - start < size;
       ++i) {
    ++steps_;
    if (changes_[i].back().code == placed.mapped()) record(changes_[i], {time_ns, kNothing});
  }
}

// Threads may write their records slightly out of order.
void CodeHistory::record(std::vector<Change>& changes, Change change) {
  const auto next = first_change_after(changes, change.time_ns);
  steps_ += 1 + (changes.end() - next);
  if (next != changes.begin() && std::prev(next)->time_ns == change.time_ns) {
    *std::prev(next) = change;
    return;
  }
  changes.insert(next, change);
  ++change_count_;
}

CodeHistory::Finding CodeHistory::find(RuntimeAddress address, uint64_t begin_ns,
                                       uint64_t end_ns) const {
  const size_t i = first_at_or_after(address);
  if (i == addresses_.size() || addresses_[i] != address) return {};
  if (overwhelmed()) return {.ambiguous = true};
  const std::vector<Change>& changes = changes_[i];
  auto change = first_change_after(changes, begin_ns);
  if (change != changes.begin()) --change;
  const JitCode* only = nullptr;
  for (; change != changes.end() && change->time_ns < end_ns; ++change) {
    if (change->code == kNothing) continue;
    if (only != nullptr) return {.ambiguous = true};
    only = &codes_[change->code];
  }
  return {only};
}

}  // namespace op
