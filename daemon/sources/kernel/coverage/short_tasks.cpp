#include "daemon/sources/kernel/coverage/short_tasks.h"

#include <algorithm>
#include <utility>

#include "libop/session/metrics/coverage.h"

namespace op {

void ShortTasks::note_tick(int32_t tid, int32_t cpu) {
  constexpr size_t kMostEntries = 1'000'000;  // reached only if the ends of threads go untold
  if (ticks_.size() >= kMostEntries) ticks_.clear();
  ++ticks_[{tid, cpu}];
}

uint64_t ShortTasks::note_end(int32_t tid, int32_t cpu, uint64_t cpu_ns, Owner owner) {
  const auto ticks = ticks_.extract(std::pair(tid, cpu));
  if (add_rest(cpu_ns, ticks ? ticks.mapped() : 0, owner)) {
    ++held_[owner].short_ends;
    ++short_ends_;
  }
  return newly_due();
}

void ShortTasks::note_last_end(uint64_t total_ns, Owner owner) {
  uint64_t ticks = 0;
  for (const auto& [task, count] : std::exchange(ticks_, {})) ticks += count;
  const uint64_t rest_ns = total_ns - std::min(total_ns, ended_ns_ + ticks * settings_.tick_ns);
  if (settings_.kernel_is_denied) held_[owner].kernel_ns += rest_ns;
}

std::map<ShortTasks::Owner, uint64_t> ShortTasks::finish(uint64_t total_ns, uint64_t exits_ns) {
  constexpr uint64_t kLongestMeanExitNs = 2'000'000;  // anything more has another cause
  exits_ns = std::min(exits_ns, short_ends_ * kLongestMeanExitNs);
  std::map<Owner, uint64_t> samples;
  if (missed_ns_ < kNotableCpuNs || missed_ns_ + exits_ns <= total_ns / 10) return samples;

  for (const auto& [owner, held] : std::exchange(held_, {})) {
    if (held.short_ends != 0) missed_ns_ += exits_ns / short_ends_ * held.short_ends;
    // Starting and awaiting many tasks is kernel work. Left out, it would swell the other shares.
    kernel_ns_ += held.kernel_ns;
    samples[owner] = newly_due();
  }
  return samples;
}

bool ShortTasks::add_rest(uint64_t cpu_ns, uint64_t ticks, Owner owner) {
  // So that a program with long threads gets no row for next to nothing.
  constexpr uint64_t kNegligibleOneIn = 50;
  // The last period, and one whose timer came too late. Anything more has another cause.
  constexpr uint64_t kMostTicks = 2;

  const uint64_t rest_ns = cpu_ns - std::min(cpu_ns, ticks * settings_.tick_ns);
  const uint64_t unfinished_ns = std::min(rest_ns, kMostTicks * settings_.tick_ns);
  if (settings_.kernel_is_denied && rest_ns > unfinished_ns) {
    held_[owner].kernel_ns += rest_ns - unfinished_ns;
  }
  ended_ns_ += cpu_ns;
  const bool is_short = cpu_ns != 0 && unfinished_ns >= cpu_ns / kNegligibleOneIn;
  if (is_short) missed_ns_ += unfinished_ns;
  return is_short;
}

uint64_t ShortTasks::newly_due() {
  constexpr uint64_t kNegligibleSamples = 6;  // so that a few short threads get no row
  const uint64_t whole = (missed_ns_ + kernel_ns_) / settings_.sample_ns;
  const uint64_t due = whole - std::min(whole, kNegligibleSamples);
  return due - std::exchange(dealt_, due);
}

}  // namespace op
