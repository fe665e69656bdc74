#include "daemon/sources/kernel/short_tasks.h"

#include <algorithm>
#include <utility>

namespace op {

void ShortTasks::note_tick(int32_t tid, int32_t cpu) {
  constexpr size_t kMostEntries = 1'000'000;  // reached only if the ends of threads go untold
  if (ticks_.size() >= kMostEntries) ticks_.clear();
  ++ticks_[{tid, cpu}];
}

uint64_t ShortTasks::note_end(int32_t tid, int32_t cpu, uint64_t cpu_ns) {
  // So that a program with long threads, or a few short ones, gets no row for next to nothing.
  constexpr uint64_t kNegligibleOneIn = 50;
  constexpr uint64_t kNegligibleSamples = 6;
  // The last period, and one whose timer came too late. Anything more has another cause.
  constexpr uint64_t kMostTicks = 2;

  const auto ticks = ticks_.extract(std::pair(tid, cpu));
  const uint64_t sampled_ns = ticks ? ticks.mapped() * settings_.tick_ns : 0;
  const uint64_t rest_ns =
      std::min(cpu_ns - std::min(cpu_ns, sampled_ns), kMostTicks * settings_.tick_ns);
  if (rest_ns < cpu_ns / kNegligibleOneIn) return 0;
  missed_ns_ += rest_ns;
  const uint64_t whole = missed_ns_ / settings_.sample_ns;
  const uint64_t due = whole - std::min(whole, kNegligibleSamples);
  return due - std::exchange(dealt_, due);
}

}  // namespace op
