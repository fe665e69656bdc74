#include "libop/session/metrics/coverage.h"

#include <fmt/core.h>

#include <algorithm>
#include <vector>

#include "libop/base/text.h"

namespace op {
namespace {

struct Explanation {
  std::string_view cause;
  std::string_view text;  // follows a percentage
};

constexpr Explanation kExplanations[] = {
    {unsampled::kShortTasks,
     "went to threads or processes too short to sample, and is shown as [unsampled]; as root, "
     "operf --cpu-wide finds their functions"},
    {unsampled::kKernel,
     "was spent in the kernel; to sample that, be root or set kernel.perf_event_paranoid=1"},
    {unsampled::kThrottling,
     "passed while the kernel throttled sampling; sample less often, or raise "
     "kernel.perf_event_max_sample_rate"},
    {unsampled::kTurns,
     "passed while other events had the hardware counters; sample fewer at once, or end other "
     "profilers"},
    {unsampled::kEarlierChildren,
     "was used by child processes that were already running; add --children"},
    {unsampled::kUnexplained,
     "has no samples, for no known cause; a hypervisor may have taken it, or a setuid program or "
     "a slow exit, which operf --system-wide can sample"},
};

std::string explain(std::string_view cause) {
  const auto* known = std::ranges::find(kExplanations, cause, &Explanation::cause);
  return known != std::end(kExplanations) ? std::string(known->text)
                                          : "is put down to: " + printable(cause);
}

}  // namespace

std::optional<std::string> coverage_notice(const Ledger& ledger) {
  constexpr double kMostMissingPercent = 10;
  constexpr double kLeastNamedPercent = 3;
  const auto percent_of = [&](uint64_t ns) {
    return std::min(100.0, 100.0 * static_cast<double>(ns) / static_cast<double>(ledger.cpu_ns));
  };
  const uint64_t missing_ns = ledger.total_unsampled_ns();
  if (ledger.cpu_ns == 0 || missing_ns < kNotableCpuNs ||
      percent_of(missing_ns) <= kMostMissingPercent) {
    return std::nullopt;
  }
  std::string notice =
      fmt::format("Samples cover only {:.0f}% of the {:.2f} s of CPU time used",
                  100 - percent_of(missing_ns), static_cast<double>(ledger.cpu_ns) / 1e9);
  std::vector<std::pair<std::string, uint64_t>> causes(ledger.unsampled_ns.begin(),
                                                       ledger.unsampled_ns.end());
  std::ranges::stable_sort(causes, std::greater(), &std::pair<std::string, uint64_t>::second);
  for (const auto& [cause, ns] : causes) {
    if (percent_of(ns) < kLeastNamedPercent) break;
    notice += fmt::format(". {:.0f}% {}", percent_of(ns), explain(cause));
    if (cause == unsampled::kKernel && counter(ledger.incidents, kKernelShownMs) != 0) {
      notice += ". That time is in [unsampled] too";
    }
  }
  return notice;
}

}  // namespace op
