#include "daemon/sources/wall/look_timer.h"

#include <sys/timerfd.h>

#include <algorithm>

#include "libop/base/clock.h"
#include "libop/base/error.h"

namespace op {

// Unlike the timeout of a poll, such a timer has no slack, by which it would tend to fire together
// with the timers that end the target's sleeps.
LookTimer::LookTimer(uint64_t period_ns)
    : period_ns_(std::clamp(period_ns, kMillisecondNs / 10, 100 * kMillisecondNs)),
      timer_(timerfd_create(CLOCK_MONOTONIC, TFD_CLOEXEC)) {
  if (!timer_) fail_errno("make", "a timer");
}

bool LookTimer::is_due() const {
  return monotonic_ns() >= due_ns_;
}

void LookTimer::restart(bool was_needed) {
  constexpr uint64_t kQuietPerPeriod = 32;
  constexpr uint64_t kCalmestPeriodNs = 20 * kMillisecondNs;
  const uint64_t now_ns = monotonic_ns();
  if (was_needed) needed_ns_ = now_ns;
  const uint64_t mean_ns =
      std::max(period_ns_, std::min((now_ns - needed_ns_) / kQuietPerPeriod, kCalmestPeriodNs));
  const uint64_t after_ns = mean_ns / 2 + random_() % mean_ns;
  due_ns_ = now_ns + after_ns;
  set(after_ns);
}

void LookTimer::stop() {
  due_ns_ = 0;
  set(0);
}

void LookTimer::set(uint64_t after_ns) {
  const itimerspec once{.it_value = {0, static_cast<long>(after_ns)}};
  timerfd_settime(timer_.get(), 0, &once, nullptr);
}

}  // namespace op
