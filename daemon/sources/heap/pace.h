#pragma once

#include <algorithm>
#include <cstdint>

#include "libop/base/clock.h"

namespace op::heap {

// Chooses the default interval: as fine as the program can afford. No fixed one suits both a tool
// that allocates two megabytes and a server that allocates a gigabyte a second. Each sample tells
// which interval chose it, so changes bias nothing.
class Pace {
 public:
  struct Cost {
    uint32_t frames = 0;
    uint64_t stack_bytes = 0;
    bool is_new_stack = false;  // which takes memory and disk too
    bool held_thread = false;
  };

  explicit Pace(uint64_t time_ns) : since_ns_(time_ns) {}

  uint64_t interval() const { return interval_; }

  void note_sample(uint64_t chosen_by, const Cost& cost, uint64_t time_ns) {
    if (chosen_by < interval_) return;  // that has been answered already
    spent_ += 1 + cost.frames / 8 + cost.stack_bytes / 4096 + (cost.is_new_stack ? 24 : 0) +
              (cost.held_thread ? 64 : 0);
    if (spent_ < kAllowance) return;
    restart(was_waited_for_ || time_ns < since_ns_ + kAllowanceNs ? 2 * interval_ : interval_,
            time_ns);
  }

  // A program that waits for the recorder only seems to allocate slowly.
  void note_waiting() { was_waited_for_ = true; }

  // Now and then. A large heap needs no more than some thousands of live samples.
  void review(uint64_t live_bytes, uint64_t time_ns) {
    if (time_ns > since_ns_ + 5 * kAllowanceNs) restart(interval_ / 2, time_ns);
    while (interval_ < std::min(live_bytes / kMostLiveSamples, kLongest)) interval_ *= 2;
  }

 private:
  static constexpr uint64_t kShortest = 1 << 10;
  static constexpr uint64_t kLongest = 16 << 20;
  static constexpr uint64_t kMostLiveSamples = 16384;
  // A unit of cost is under a microsecond, so this is about 2% of one CPU.
  static constexpr uint64_t kAllowance = 6000;
  static constexpr uint64_t kAllowanceNs = 250 * kMillisecondNs;

  void restart(uint64_t interval, uint64_t time_ns) {
    interval_ = std::clamp(interval, kShortest, kLongest);
    spent_ = 0;
    was_waited_for_ = false;
    since_ns_ = time_ns;
  }

  uint64_t interval_ = kShortest;
  uint64_t spent_ = 0;
  uint64_t since_ns_ = 0;
  bool was_waited_for_ = false;
};

}  // namespace op::heap
