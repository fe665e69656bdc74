#include "daemon/collect/processes/covered_code.h"

#include <algorithm>

#include "libop/base/clock.h"

namespace op {

void CoveredCode::add(Mapping covered, uint64_t time_ns) {
  constexpr size_t kMostWaiting = 1024;
  if (waiting_.size() < kMostWaiting) waiting_.push_back({std::move(covered), time_ns});
  due_ns_ = time_ns;
}

void CoveredCode::forget(RuntimeAddress start, RuntimeAddress end) {
  std::erase_if(waiting_, [&](const Waiting& each) {
    return each.mapping.start < end && start < each.mapping.end;
  });
}

std::vector<Mapping> CoveredCode::take_moved(SystemProvider& provider, int32_t tid,
                                             uint64_t time_ns) {
  constexpr int kMostTries = 10;
  std::vector<Mapping> moved;
  due_ns_ = UINT64_MAX;
  for (Waiting& each : std::exchange(waiting_, {})) {
    if (each.due_ns <= time_ns) {
      // Code is copied in order, so what follows the last copy may yet come.
      Mapping& rest = each.mapping;
      for (Mapping& copy : provider.find_moved_code(tid, rest)) {
        rest = {copy.end, rest.end, rest.offset_of(copy.end), rest.binary};
        moved.push_back(std::move(copy));
      }
      each.due_ns = time_ns + (kMillisecondNs << each.tries);
      if (rest.start >= rest.end || ++each.tries == kMostTries) continue;
    }
    due_ns_ = std::min(due_ns_, each.due_ns);
    waiting_.push_back(std::move(each));
  }
  return moved;
}

}  // namespace op
