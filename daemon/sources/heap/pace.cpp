#include "daemon/sources/heap/pace.h"

#include <algorithm>

#include "libop/base/clock.h"

namespace op::heap {
namespace {

constexpr uint64_t kLongestPace = 16 << 20;
// A unit of cost is about a microsecond, so this is about 2% of the command's time, or of one CPU.
constexpr uint64_t kAllowance = 6000;
constexpr uint64_t kAllowanceNs = 350 * kMillisecondNs;
// More would tell nothing new of a large heap, and take memory.
constexpr uint64_t kMostLiveSamples = 4096;

uint64_t work_between(Pace::Clocks then, Pace::Clocks now) {
  return std::min(now.elapsed_ns - then.elapsed_ns, now.cpu_ns - then.cpu_ns);
}

}  // namespace

void Pace::note_sample(uint64_t chosen_by, const Cost& cost) {
  if (chosen_by < interval_) return;  // that has been answered already
  spent_ += 2 + cost.frames / 8 + cost.stack_bytes / 4096 + (cost.is_new_stack ? 24 : 0) +
            (cost.held_thread ? 64 : 0);
  if (spent_ < kAllowance) return;
  const Clocks now = read_clocks_();
  restart(work_between(since_, now) < kAllowanceNs ? 2 * interval_ : interval_, now);
}

void Pace::review(uint64_t live_bytes) {
  const Clocks now = read_clocks_();
  // The second is for a service that has gone quiet after a busy start.
  if (work_between(since_, now) > 4 * kAllowanceNs ||
      now.elapsed_ns - since_.elapsed_ns > 20 * kAllowanceNs) {
    restart(interval_ / 2, now);
  }
  while (interval_ < std::min(live_bytes / kMostLiveSamples, kLongestPace)) interval_ *= 2;
}

void Pace::restart(uint64_t interval, Clocks now) {
  interval_ = std::clamp(interval, kShortest, kLongestPace);
  spent_ = 0;
  since_ = now;
}

}  // namespace op::heap
