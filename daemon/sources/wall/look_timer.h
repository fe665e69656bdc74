#pragma once

#include <cstdint>
#include <random>

#include "libop/base/files/unique_fd.h"

namespace op {

// Says when to look at sleepers: at random moments, so that no program keeps step with it, and
// seldom while nothing switches.
class LookTimer {
 public:
  explicit LookTimer(uint64_t period_ns);

  // Readable when a look is due.
  int fd() const { return timer_.get(); }
  bool is_due() const;
  // `was_needed`: some thread has switched, or waits for a look.
  void restart(bool was_needed);
  void stop();

 private:
  void set(uint64_t after_ns);

  uint64_t period_ns_;
  UniqueFd timer_;
  uint64_t due_ns_ = 0;
  uint64_t needed_ns_ = 0;
  std::minstd_rand random_;
};

}  // namespace op
