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
};

// Shares out the CPU time that has no samples among its causes. Time that none explains, such as
// what a hypervisor took, is blamed on none.
class CpuAudit {
 public:
  // Adds to `ledger` what no earlier call has.
  void settle(const CpuReadings& readings, Ledger& ledger);

 private:
  uint64_t cpu_ns_ = 0;
  Ledger::Counters unsampled_ns_;
};

}  // namespace op
