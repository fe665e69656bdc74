#include "daemon/sources/kernel/still/still_reader.h"

#include <gtest/gtest.h>

namespace op {
namespace {

constexpr uint64_t kSampledNs = 1'000'000;
constexpr SampledMoment kInUserSpace{.time_ns = kSampledNs};
constexpr SampledMoment kInKernel{.time_ns = kSampledNs, .in_kernel = true};

SwitchLog::State stopped_after(uint64_t ns, bool was_preempted, uint64_t started_ns = 0) {
  return {32, true, was_preempted, started_ns, kSampledNs + ns};
}

TEST(StillThread, WasPreemptedAtOnceAndHasNotRunSince) {
  EXPECT_TRUE(has_stood_still(kInUserSpace, stopped_after(15'000, true)));
  EXPECT_FALSE(has_stood_still(kInUserSpace, stopped_after(100'000, true)));
  EXPECT_FALSE(has_stood_still(kInUserSpace, stopped_after(30'000, true, kSampledNs + 20'000)));
  EXPECT_FALSE(has_stood_still(kInUserSpace, {.position = 48, .stopped_ns = kSampledNs + 15'000}));
}

TEST(StillThread, FallsAsleepOnlyFromTheKernel) {
  EXPECT_FALSE(has_stood_still(kInUserSpace, stopped_after(15'000, false)));
  EXPECT_TRUE(has_stood_still(kInKernel, stopped_after(15'000, false)));
}

TEST(StillThread, MayStayLongInTheKernelIfItsWatcherIsSureToComeFirst) {
  SampledMoment moment = kInKernel;
  EXPECT_FALSE(has_stood_still(moment, stopped_after(900'000, true)));
  moment.cannot_have_returned = true;
  EXPECT_TRUE(has_stood_still(moment, stopped_after(900'000, true)));
}

TEST(StillThread, MayBeSlowToSwitchIfItsWatcherIsSureToComeFirst) {
  SampledMoment moment = kInUserSpace;
  moment.cannot_have_returned = true;
  EXPECT_TRUE(has_stood_still(moment, stopped_after(100'000, true)));
  EXPECT_FALSE(has_stood_still(moment, stopped_after(100'000, false)));
  EXPECT_FALSE(has_stood_still(moment, stopped_after(900'000, true)));
}

TEST(StillThread, WithoutSwitchRecordsNeedsAPromptWatcher) {
  EXPECT_FALSE(has_stood_still(kInUserSpace, {}));
  EXPECT_TRUE(has_stood_still({.time_ns = kSampledNs, .displaced_ns = kSampledNs + 15'000}, {}));
  EXPECT_FALSE(has_stood_still({.time_ns = kSampledNs, .displaced_ns = kSampledNs + 100'000}, {}));
}

}  // namespace
}  // namespace op
