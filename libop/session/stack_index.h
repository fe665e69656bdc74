#pragma once

#include <absl/container/flat_hash_map.h>

#include <optional>
#include <vector>

#include "libop/session/profile.h"

namespace op {

// Keeps the rows of a stack table distinct. A new stack adds a run of rows, each the parent of the
// next. Only the first of a run is hashed, so the index stays small enough for the CPU's caches.
class StackIndex {
 public:
  // Rows that were added in some other way may be parents, but are not sure to be found.
  // A row may be any type that has a `parent`; `step` is the member that tells siblings apart.
  template <typename Row>
  StackId find_or_add(std::vector<Row>& stacks, const Row& wanted,
                      uint32_t Row::*step = &Row::frame) {
    const auto fresh = static_cast<StackId>(stacks.size());
    const StackId next_in_run = wanted.parent + 1;
    if (is_root(wanted.parent) || next_in_run != fresh) {
      if (next_in_run < fresh && stacks[next_in_run].parent == wanted.parent &&
          stacks[next_in_run].*step == wanted.*step) {
        return next_in_run;
      }
      const auto [found, is_new] =
          run_starts_.try_emplace(key_of(wanted.parent, wanted.*step), fresh);
      if (!is_new) return found->second;
    }
    stacks.push_back(wanted);
    return fresh;
  }

  std::optional<StackId> find(const std::vector<Stack>& stacks, Stack wanted) const {
    const StackId next_in_run = wanted.parent + 1;
    if (next_in_run < stacks.size() && stacks[next_in_run] == wanted) return next_in_run;
    const auto found = run_starts_.find(key_of(wanted.parent, wanted.frame));
    return found == run_starts_.end() ? std::nullopt : std::optional(found->second);
  }

  void prefetch(const std::vector<Stack>& stacks, Stack wanted) const {
    if (wanted.parent < stacks.size()) __builtin_prefetch(&stacks[wanted.parent]);
    run_starts_.prefetch(key_of(wanted.parent, wanted.frame));
  }

  size_t runs() const { return run_starts_.size(); }
  void clear() { run_starts_.clear(); }

 private:
  static uint64_t key_of(StackId parent, uint32_t step) { return uint64_t{parent} << 32 | step; }

  absl::flat_hash_map<uint64_t, StackId> run_starts_;
};

}  // namespace op
