#include "daemon/sources/kernel/cpu_audit.h"

#include <algorithm>
#include <utility>

#include "libop/session/coverage.h"

namespace op {
namespace {

// How much `total` has grown past `given`, which then follows it.
uint64_t growth(uint64_t& given, uint64_t total) {
  return total > given ? total - std::exchange(given, total) : 0;
}

}  // namespace

void CpuAudit::settle(const CpuReadings& readings, Ledger& ledger) {
  const auto blame = [&](const char* cause, uint64_t total_ns) {
    const uint64_t more_ns = growth(unsampled_ns_[cause], total_ns);
    if (more_ns != 0) ledger.unsampled_ns[cause] += more_ns;
  };
  const auto share_of_used = [&](double share) {
    return static_cast<uint64_t>(share * static_cast<double>(readings.used_ns));
  };
  ledger.cpu_ns += growth(cpu_ns_, readings.used_ns + readings.earlier_children_ns);
  blame(unsampled::kEarlierChildren, readings.earlier_children_ns);

  // The causes overlap, so the best known has the first claim.
  const std::pair<const char*, uint64_t> claims[] = {
      {unsampled::kShortTasks, readings.short_tasks_ns},
      {unsampled::kTurns, share_of_used(readings.off_counter_share)},
      {unsampled::kThrottling, readings.throttled_ns},
      {unsampled::kKernel, share_of_used(readings.kernel_share)}};
  uint64_t left_ns = readings.used_ns - std::min(readings.used_ns, readings.sampled_ns.value_or(0));
  for (const auto& [cause, claim_ns] : claims) {
    const uint64_t granted_ns = std::min(claim_ns, left_ns);
    blame(cause, granted_ns);
    left_ns -= granted_ns;
  }
}

}  // namespace op
