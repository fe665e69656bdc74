#include "daemon/record/ring_guard.h"

#include <sys/timerfd.h>

#include "daemon/sources/threads.h"
#include "libop/base/error.h"
#include "libop/base/program/process_limits.h"

namespace op {

RingGuard::RingGuard(std::function<void()> rescue, uint64_t interval_ns)
    : rescue_(std::move(rescue)),
      interval_ns_(interval_ns),
      timer_(timerfd_create(CLOCK_MONOTONIC, TFD_CLOEXEC)) {
  if (!timer_) fail_errno("make", "a timer");
  thread_ = start_quiet_thread([this] { work(); });
  is_ready_.wait(false);  // so that a workload cannot keep it from raising its priority
  watch();
}

RingGuard::~RingGuard() {
  stopping_ = true;
  const itimerspec at_once{.it_value = {0, 1}};
  timerfd_settime(timer_.get(), 0, &at_once, nullptr);
  thread_.join();
}

void RingGuard::watch() {
  set_timer(interval_ns_);
}

void RingGuard::rest() {
  set_timer(0);
}

void RingGuard::set_timer(uint64_t interval_ns) {
  const timespec interval{0, static_cast<long>(interval_ns)};
  const itimerspec times{interval, interval};
  timerfd_settime(timer_.get(), 0, &times, nullptr);
}

void RingGuard::work() {
  raise_thread_priority();
  is_ready_ = true;
  is_ready_.notify_one();
  for (uint64_t intervals = 0; !stopping_;) {
    if (read(timer_.get(), &intervals, sizeof(intervals)) > 0 && !stopping_) rescue_();
  }
}

}  // namespace op
