#include "daemon/sources/kernel/coverage/cpu_audit.h"

#include <algorithm>

#include "daemon/sources/growth.h"
#include "libop/base/clock.h"
#include "libop/session/metrics/coverage.h"

namespace op {
namespace {

// A hypervisor may freeze a CPU for 100 ms, which counts as the time of the task that was on it.
constexpr uint64_t kLongestFreezeNs = 150 * kMillisecondNs;

}  // namespace

void CpuAudit::settle(const CpuReadings& readings, Ledger& ledger) {
  const auto blame = [&](const char* cause, uint64_t total_ns) {
    const uint64_t more_ns = take_growth(unsampled_ns_[cause], total_ns);
    if (more_ns != 0) ledger.unsampled_ns[cause] += more_ns;
  };
  const auto share_of_used = [&](double share) {
    return static_cast<uint64_t>(share * static_cast<double>(readings.used_ns));
  };
  ledger.cpu_ns += take_growth(cpu_ns_, readings.used_ns + readings.earlier_children_ns);
  blame(unsampled::kEarlierChildren, readings.earlier_children_ns);

  // The causes overlap, so the best known has the first claim.
  uint64_t left_ns = readings.used_ns - std::min(readings.used_ns, readings.sampled_ns.value_or(0));
  const auto grant = [&](const char* cause, uint64_t claim_ns) {
    const uint64_t granted_ns = std::min(claim_ns, left_ns);
    blame(cause, granted_ns);
    left_ns -= granted_ns;
  };
  grant(unsampled::kShortTasks, readings.short_tasks_ns);
  grant(unsampled::kTurns, share_of_used(readings.off_counter_share));
  grant(unsampled::kThrottling, readings.throttled_ns);
  if (readings.is_complete && readings.sampled_ns && left_ns > kLongestFreezeNs) {
    grant(readings.kernel_is_denied ? unsampled::kKernel : unsampled::kUnexplained, left_ns);
  }
  grant(unsampled::kKernel,
        std::max(share_of_used(readings.kernel_share), readings.kernel_shown_ns));

  const uint64_t shown_ms =
      take_growth(kernel_shown_ms_, readings.kernel_shown_ns / kMillisecondNs);
  if (shown_ms != 0) ledger.incidents[kKernelShownMs] += shown_ms;
}

}  // namespace op
