#include "sampling.h"

#include <bit>

#include "capture.h"
#include "clock.h"
#include "lanes.h"

namespace op::heap {
namespace {

// SplitMix64.
uint64_t next_random() {
  uint64_t bits = thread.random += 0x9e3779b97f4a7c15;
  bits = (bits ^ bits >> 30) * 0xbf58476d1ce4e5b9;
  bits = (bits ^ bits >> 27) * 0x94d049bb133111eb;
  return bits ^ bits >> 31;
}

// -ln(U) for a uniform U, to seven digits. A program need not have libm.
double standard_exponential() {
  constexpr double kLn2 = 0.6931471805599453;
  const uint64_t bits = next_random() | 1;
  const int halvings = std::countl_zero(bits);
  const double fraction = static_cast<double>(bits << halvings >> 11) * 0x1p-53;  // 0.5 to 1
  // ln x = 2 atanh((x - 1) / (x + 1))
  const double t = (1 - fraction) / (1 + fraction);
  const double s = t * t;
  const double series = 1 + s * (1. / 3 + s * (1. / 5 + s * (1. / 7 + s * (1. / 9 + s / 11))));
  return halvings * kLn2 + 2 * t * series;
}

void draw_distance() {
  constexpr uint64_t kLongestInterval = uint64_t{1} << 48;
  thread.until_sample = UINT64_MAX;
  if (!is_followed()) return;
  thread.interval = process.exchange->interval.load(std::memory_order_relaxed) % kLongestInterval;
  thread.until_sample =
      thread.interval <= 1
          ? 0
          : static_cast<uint64_t>(standard_exponential() * static_cast<double>(thread.interval));
}

}  // namespace

void start_sampling() {
  if (is_followed())
    thread.random = now_ns() * 0x2545f4914f6cdd1d + static_cast<uint32_t>(thread.tid);
  draw_distance();
}

void take_sample(const void* block, size_t size) {
  if (send_with_stack(RecordKind::block, block, size, thread.interval)) add_sampled(block);
  draw_distance();
}

bool tell_if_sampled(const void* block, uint16_t flags) {
  if (block == nullptr || !remove_sampled(block)) return false;
  is_programs_call();  // it may be the first in a new thread or process
  tell(RecordKind::free, block, 0, flags);
  return true;
}

}  // namespace op::heap
