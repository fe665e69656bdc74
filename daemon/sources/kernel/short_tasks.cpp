#include "daemon/sources/kernel/short_tasks.h"

#include <algorithm>
#include <utility>

#include "libop/session/coverage.h"

namespace op {

void ShortTasks::note_tick(int32_t tid, int32_t cpu) {
  constexpr size_t kMostEntries = 1'000'000;  // reached only if the ends of threads go untold
  if (ticks_.size() >= kMostEntries) ticks_.clear();
  ++ticks_[{tid, cpu}];
}

uint64_t ShortTasks::note_end(int32_t tid, int32_t cpu, uint64_t cpu_ns) {
  const auto ticks = ticks_.extract(std::pair(tid, cpu));
  return deal(cpu_ns, ticks ? ticks.mapped() : 0);
}

uint64_t ShortTasks::note_last_end(uint64_t total_ns) {
  uint64_t ticks = 0;
  for (const auto& [task, count] : std::exchange(ticks_, {})) ticks += count;
  return has_many() ? deal(total_ns - std::min(total_ns, ended_ns_), ticks) : 0;
}

// Whether short tasks have had over a tenth of the time of those that have ended, and not just a
// moment of it.
bool ShortTasks::has_many() const {
  return missed_ns_ >= kNotableCpuNs && missed_ns_ > ended_ns_ / 10;
}

uint64_t ShortTasks::deal(uint64_t cpu_ns, uint64_t ticks) {
  // So that a program with long threads, or a few short ones, gets no row for next to nothing.
  constexpr uint64_t kNegligibleOneIn = 50;
  constexpr uint64_t kNegligibleSamples = 6;
  // The last period, and one whose timer came too late. Anything more has another cause.
  constexpr uint64_t kMostTicks = 2;

  const uint64_t rest_ns = cpu_ns - std::min(cpu_ns, ticks * settings_.tick_ns);
  const uint64_t unfinished_ns = std::min(rest_ns, kMostTicks * settings_.tick_ns);
  // Starting and awaiting many tasks is kernel work. Left out, it would swell the other shares.
  if (settings_.kernel_is_denied && has_many()) kernel_ns_ += rest_ns - unfinished_ns;
  if (unfinished_ns >= cpu_ns / kNegligibleOneIn) missed_ns_ += unfinished_ns;
  ended_ns_ += cpu_ns;
  const uint64_t whole = (missed_ns_ + kernel_ns_) / settings_.sample_ns;
  const uint64_t due = whole - std::min(whole, kNegligibleSamples);
  return due - std::exchange(dealt_, due);
}

}  // namespace op
