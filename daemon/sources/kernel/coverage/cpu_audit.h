#pragma once

#include <optional>

#include "libop/session/ledger.h"

namespace op {

// What is known of a recording's CPU time, each figure since its start.
struct CpuReadings {
  uint64_t used_ns = 0;                // by whatever is sampled
  std::optional<uint64_t> sampled_ns;  // if samples measure time; those that were lost included
  uint64_t short_tasks_ns = 0;
  uint64_t throttled_ns = 0;
  double off_counter_share = 0;      // of used_ns, for the event that had a counter least
  double kernel_share = 0;           // of used_ns, if the kernel may not be sampled
  uint64_t earlier_children_ns = 0;  // not part of used_ns
  bool kernel_is_denied = false;
  uint64_t kernel_shown_ns = 0;  // as [unsampled]
  bool is_complete = false;      // all of used_ns was due samples, and none is still on its way
};

// Shares out the CPU time that has no samples among its causes.
class CpuAudit {
 public:
  // Adds to `ledger` what no earlier call has.
  void settle(const CpuReadings& readings, Ledger& ledger);

 private:
  uint64_t cpu_ns_ = 0;
  uint64_t kernel_shown_ms_ = 0;
  Ledger::Counters unsampled_ns_;
};

}  // namespace op
