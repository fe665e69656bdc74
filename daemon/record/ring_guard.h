#pragma once

#include <atomic>
#include <functional>
#include <thread>

#include "libop/base/files/unique_fd.h"

namespace op {

// A thread that keeps the rings from overflowing while the collecting thread is held up, as by a
// binary on a slow disk. It is woken only if that thread has been busy for a whole interval.
class RingGuard {
 public:
  // It begins on watch.
  RingGuard(std::function<void()> rescue, uint64_t interval_ns);
  ~RingGuard();

  // Calls `rescue` after each interval from now on.
  void watch();
  // For while the collecting thread waits for the rings itself.
  void rest();

 private:
  void set_timer(uint64_t interval_ns);
  void work();

  const std::function<void()> rescue_;
  const uint64_t interval_ns_;
  UniqueFd timer_;
  std::atomic<bool> is_ready_ = false;
  std::atomic<bool> stopping_ = false;
  std::thread thread_;
};

}  // namespace op
