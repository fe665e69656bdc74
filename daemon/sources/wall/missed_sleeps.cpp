#include "daemon/sources/wall/missed_sleeps.h"

#include <algorithm>
#include <bit>
#include <cstdlib>

namespace op {
namespace {

// The logarithm to base 2, with `fraction_bits` more bits.
constexpr int8_t fine_log2(uint64_t value, int fraction_bits) {
  const int octave = static_cast<int>(std::bit_width(value)) - 1;
  const auto fraction =
      static_cast<int>(((value << fraction_bits) >> octave) % (1U << fraction_bits));
  return static_cast<int8_t>((octave << fraction_bits) + fraction);
}

// A look takes about this long, so it cannot tell shorter sleeps apart.
constexpr uint64_t kShortestSleepUs = 16;
constexpr uint64_t kLongestShapeUs = uint64_t{1} << 30;

// A sleep speaks for those within a factor of 8. The briefest are hardly ever met, so any that is
// under a millisecond speaks for them too.
bool may_speak_for(SleepShape seen, SleepShape missed) {
  constexpr int kFactorOfEight = 12;
  constexpr int kOneMillisecond = fine_log2(1000, 2);
  return seen.length >= missed.length - kFactorOfEight &&
         seen.length <= std::max(missed.length + kFactorOfEight, kOneMillisecond);
}

}  // namespace

SleepShape SleepShape::of(uint64_t blocked_ns, Rhythm rhythm) {
  const auto run_us = [](uint64_t ns) {
    return std::clamp<uint64_t>(ns / 1000, 2, kLongestShapeUs);
  };
  return {fine_log2(std::clamp(blocked_ns / 1000, kShortestSleepUs, kLongestShapeUs), 2),
          fine_log2(run_us(rhythm.last_run_ns), 1), fine_log2(run_us(rhythm.earlier_run_ns), 0)};
}

void MissedSleeps::note_seen(SleepShape shape, const SharedSight& sight) {
  Witnesses& witnesses = seen_[shape];
  if (witnesses.round != round_)
    witnesses = {.round = round_, .sleeps_ever = witnesses.sleeps_ever};
  ++witnesses.sleeps_ever;
  ++witnesses.sleeps;
  for (auto& [known, sleeps] : witnesses.sights) {
    if (known != sight) continue;
    ++sleeps;
    return;
  }
  witnesses.sights.emplace_back(sight, 1);
}

// Age counts as a difference, since programs move from one phase to another.
const MissedSleeps::Witnesses* MissedSleeps::most_like(SleepShape shape) const {
  constexpr uint64_t kOldestRounds = 4;
  uint64_t sleeps = 0;
  const Witnesses* best = nullptr;
  std::pair<uint64_t, int64_t> best_rank;
  for (const auto& [other, witnesses] : seen_) {
    if (!may_speak_for(other, shape)) continue;
    sleeps += witnesses.sleeps_ever;
    const int difference = std::abs(other.length - shape.length) +
                           std::abs(other.last_run - shape.last_run) +
                           2 * std::abs(other.earlier_run - shape.earlier_run);
    const std::pair rank(
        static_cast<uint64_t>(difference) + 3 * std::min(round_ - witnesses.round, kOldestRounds),
        -int64_t{witnesses.sleeps});
    if (best != nullptr && rank >= best_rank) continue;
    best = &witnesses;
    best_rank = rank;
  }
  // One long sleep in the wrong place would show, so it takes a habit to place it.
  constexpr int kLongSleep = fine_log2(16'000, 2);
  constexpr uint64_t kSleepsInHabit = 8;
  return shape.length < kLongSleep || sleeps >= kSleepsInHabit ? best : nullptr;
}

// A thread with no regular habits would come to have thousands of shapes to search.
void MissedSleeps::forget_oldest() {
  constexpr size_t kKeptShapes = 128;
  if (seen_.size() < 2 * kKeptShapes) return;
  std::vector<uint64_t> rounds;
  rounds.reserve(seen_.size());
  for (const auto& [shape, witnesses] : seen_) rounds.push_back(witnesses.round);
  const auto last_kept = rounds.begin() + kKeptShapes - 1;
  std::ranges::nth_element(rounds, last_kept, std::greater());
  absl::erase_if(seen_, [&](const auto& entry) { return entry.second.round < *last_kept; });
}

void MissedSleeps::share_out(TimeSheet& sheet, bool is_last) {
  absl::flat_hash_map<SleepShape, const Witnesses*> chosen;
  absl::erase_if(waiting_, [&](const auto& entry) {
    const auto& [shape, state, slot] = entry.first;
    const auto [found, is_new] = chosen.try_emplace(shape);
    if (is_new) found->second = most_like(shape);
    if (found->second == nullptr) {
      if (is_last) sheet[{nullptr, state, slot}] += entry.second;
      return is_last;
    }
    uint64_t left_ns = entry.second;
    uint32_t sleeps_left = found->second->sleeps;
    for (const auto& [sight, sleeps] : found->second->sights) {
      const uint64_t share_ns = left_ns * sleeps / sleeps_left;
      sheet[{sight, state, slot}] += share_ns;
      left_ns -= share_ns;
      sleeps_left -= sleeps;
    }
    return true;
  });
  forget_oldest();
  ++round_;
}

}  // namespace op
