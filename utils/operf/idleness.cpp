#include "utils/operf/idleness.h"

#include <fmt/core.h>

#include <algorithm>

#include "libop/base/clock.h"
#include "libop/base/files/files.h"
#include "libop/base/text.h"

namespace op {

Idleness Idleness::now() {
  const std::vector<std::string> seconds = split(try_read_file("/proc/uptime").value_or(""), ' ');
  const double idle_s = seconds.size() == 2 ? parse_real(trim(seconds[1])).value_or(0) : 0;
  return {monotonic_ns(), static_cast<uint64_t>(idle_s * kSecondNs)};
}

Idleness Idleness::since(const Idleness& start) const {
  return {elapsed_ns - start.elapsed_ns, spare_cpu_ns - std::min(spare_cpu_ns, start.spare_cpu_ns)};
}

// On a busy machine even a command that never sleeps has little CPU time, but seldom next to none.
std::optional<std::string> waiting_notice(const Idleness& idleness, uint64_t cpu_ns) {
  constexpr uint64_t kShortestRunNs = 250 * kMillisecondNs;
  const uint64_t elapsed_ns = idleness.elapsed_ns;
  const bool had_spare_cpu = idleness.spare_cpu_ns + cpu_ns >= elapsed_ns;
  if (cpu_ns == 0 || elapsed_ns < kShortestRunNs ||
      cpu_ns * (had_spare_cpu ? 2 : 50) >= elapsed_ns) {
    return std::nullopt;
  }
  return fmt::format(
      "The command mostly waited: it used {:.2f} s of CPU time in {:.2f} s, and this profile has "
      "only that. operf --wall shows where it waits",
      static_cast<double>(cpu_ns) / kSecondNs, static_cast<double>(elapsed_ns) / kSecondNs);
}

}  // namespace op
