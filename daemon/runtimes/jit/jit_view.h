#pragma once

#include <algorithm>
#include <cstdint>
#include <vector>

#include "libop/base/addresses.h"

namespace op {

class RuntimeRanges {
 public:
  // In ascending order.
  void add(RuntimeAddress start, RuntimeAddress end) { ranges_.push_back({start, end}); }
  bool contains(RuntimeAddress address) const {
    const auto found = std::ranges::upper_bound(ranges_, address, {}, &Range::end);
    return found != ranges_.end() && found->start <= address;
  }

 private:
  struct Range {
    RuntimeAddress start;
    RuntimeAddress end;
  };
  std::vector<Range> ranges_;
};

// What a forked process has from one that it descends from.
struct JitInheritance {
  int32_t pid = 0;              // of that one
  uint64_t known_since_ns = 0;  // CLOCK_MONOTONIC
  uint64_t fork_ns = 0;
  RuntimeRanges memory;  // where it had generated code at the fork
};

// Tells which entries of a file hold for one process. After a fork, parent and child can have
// different code at one address, and both may write to the file that the parent opened.
struct JitView {
  int32_t inner_pid = 0;                      // of that process; 0 takes every entry
  const RuntimeRanges* shared = nullptr;      // its memory that others can write code to
  const JitInheritance* inherited = nullptr;  // null for a file of its own
};

}  // namespace op
