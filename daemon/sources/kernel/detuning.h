#pragma once

#include <cstdint>
#include <random>

namespace op {

// A program that runs by a timer keeps step with a round sampling period, which then meets the same
// code every time. So the kernel is given a period that is shorter by this factor, and the surplus
// samples are dropped at random: the mean period stays round, and sessions still add up. Of the
// factors from 0.94 to 0.98, it drifts fastest against round periods from 100 us to 100 ms.
inline constexpr double kDetuning = 0.966131;

inline uint64_t detuned(uint64_t period) {
  return static_cast<uint64_t>(static_cast<double>(period) * kDetuning);
}
// The inverse. It also gives the frequency to ask for.
inline uint64_t retuned(uint64_t period) {
  return static_cast<uint64_t>(static_cast<double>(period) / kDetuning);
}

// Chooses the surplus. Dropping every Nth sample would keep step again.
class Thinning {
 public:
  bool keeps_next() { return static_cast<double>(random_()) < kDetuning * std::minstd_rand::max(); }

 private:
  std::minstd_rand random_;
};

}  // namespace op
