#include "libop/session/metrics/python_notice.h"

#include <fmt/core.h>

#include <algorithm>

namespace op {

std::optional<std::string> python_notice(const Ledger& ledger) {
  constexpr uint64_t kStartingSamples = 30;  // an interpreter is found some moments after it starts
  constexpr double kMostUnreadPercent = 3;
  const uint64_t late = counter(ledger.incidents, incident::kPythonMovedOn);
  const uint64_t forbidden = counter(ledger.incidents, incident::kPythonUnreadable);
  const uint64_t unsound = counter(ledger.incidents, incident::kPythonTorn) +
                           counter(ledger.incidents, incident::kPythonMisfit);
  const uint64_t unread = late + forbidden + unsound;
  if (unread < kStartingSamples) return std::nullopt;
  const double unread_percent =
      100 * static_cast<double>(unread) / static_cast<double>(std::max(unread, ledger.received));
  if (unread_percent <= kMostUnreadPercent) return std::nullopt;
  const char* cause = "What was read failed its checks, as it does in a debug build";
  if (forbidden > unsound) cause = "Their memory may not be read; record as root";
  if (late * 2 >= unread) {
    cause =
        "Their threads had just started, or ran on before they could be read; on a busy machine, "
        "record as root";
  }
  return fmt::format(
      "{} samples of Python ({:.0f}% of all) have only native frames, so the shares of its "
      "functions are too low. {}",
      unread, unread_percent, cause);
}

}  // namespace op
