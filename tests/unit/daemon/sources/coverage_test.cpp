#include "libop/session/metrics/coverage.h"

#include <gmock/gmock.h>

#include "daemon/sources/kernel/coverage/cpu_audit.h"
#include "daemon/sources/kernel/coverage/short_tasks.h"
#include "daemon/sources/kernel/detuning.h"
#include "daemon/sources/kernel/task_family.h"

namespace op::test {
namespace {

using testing::HasSubstr;

constexpr uint64_t kUs = 1000;
constexpr uint64_t kMs = 1000 * kUs;

TEST(ShortTasks, WhatThreadsLeaveUnfinishedIsDealtOutAsWholeSamples) {
  ShortTasks tasks({.tick_ns = 250 * kUs, .sample_ns = 250 * kUs});
  uint64_t samples = 0;
  for (int32_t tid = 1; tid <= 1000; ++tid) samples += tasks.note_end(tid, 0, 150 * kUs, 0);
  EXPECT_EQ(samples, 600 - 6);
  for (int32_t tid = 1; tid <= 1000; ++tid) {
    tasks.note_tick(tid, 0);
    samples += tasks.note_end(tid, 0, 300 * kUs, 0);
  }
  EXPECT_EQ(samples, 800 - 6);
  EXPECT_EQ(tasks.missed_ns(), 200 * kMs);
}

TEST(ShortTasks, ALongThreadLeavesNothingEvenIfItsSamplesAreMissing) {
  ShortTasks tasks({.tick_ns = kMs, .sample_ns = kMs});
  for (int32_t tid = 1; tid <= 100; ++tid) EXPECT_EQ(tasks.note_end(tid, 0, 500 * kMs, 0), 0);
  EXPECT_EQ(tasks.missed_ns(), 0);
}

using Dealt = std::map<ShortTasks::Owner, uint64_t>;

TEST(ShortTasks, TheDeniedKernelTimeOfTheirParentCountsOnlyIfTheyAreMany) {
  for (const int32_t children : {4, 1000}) {
    ShortTasks tasks({.tick_ns = kMs, .sample_ns = kMs, .kernel_is_denied = true});
    for (int32_t tid = 2; tid < 2 + children; ++tid) tasks.note_end(tid, 0, 200 * kUs, 0);
    for (int tick = 0; tick < 300; ++tick) tasks.note_tick(1, 0);
    const uint64_t total_ns = children * 200 * kUs + 400 * kMs;
    tasks.note_last_end(total_ns, 1);
    EXPECT_EQ(tasks.finish(total_ns, 0)[1], children == 4 ? 0 : 100);
  }
}

TEST(ShortTasks, TheOrderOfTheWorkMakesNoDifference) {
  for (const int32_t children : {150, 1000}) {
    for (const int32_t place : {0, children - 1}) {
      ShortTasks tasks({.tick_ns = kMs, .sample_ns = kMs, .kernel_is_denied = true});
      for (int32_t child = 0; child < children; ++child) {
        if (child == place) tasks.note_end(1, 0, 502 * kMs, 1);
        tasks.note_end(2 + child, 0, 200 * kUs, 0);
      }
      EXPECT_EQ(tasks.finish(children * 200 * kUs + 502 * kMs, 0)[1], children == 150 ? 0 : 500);
    }
  }
}

TEST(ShortTasks, TheirExitsGoToThoseWhoHadThem) {
  ShortTasks tasks({.tick_ns = kMs, .sample_ns = kMs});
  for (int32_t tid = 0; tid < 1000; ++tid) tasks.note_end(tid, 0, 200 * kUs, tid < 750 ? 0 : 1);
  tasks.note_end(1000, 0, 500 * kMs, 2);
  EXPECT_EQ(tasks.finish(800 * kMs, 100 * kMs), (Dealt{{0, 75}, {1, 25}}));
  EXPECT_EQ(tasks.missed_ns(), 300 * kMs);
}

TEST(CpuAudit, ALargeGapAlwaysHasACauseButAFreezeOrSamplesOnTheirWayHaveNone) {
  const auto causes = [](uint64_t gap_ms, bool kernel_is_denied, bool is_complete) {
    Ledger ledger;
    CpuAudit().settle({.used_ns = (gap_ms + 7) * kMs,
                       .sampled_ns = 7 * kMs,
                       .kernel_is_denied = kernel_is_denied,
                       .is_complete = is_complete},
                      ledger);
    return ledger.unsampled_ns;
  };
  EXPECT_EQ(causes(477, true, true), (Ledger::Counters{{unsampled::kKernel, 477 * kMs}}));
  EXPECT_EQ(causes(477, false, true), (Ledger::Counters{{unsampled::kUnexplained, 477 * kMs}}));
  for (const bool kernel_is_denied : {false, true}) {
    EXPECT_THAT(causes(90, kernel_is_denied, true), testing::IsEmpty());
    EXPECT_THAT(causes(477, kernel_is_denied, false), testing::IsEmpty());
  }
}

TEST(CpuAudit, CausesShareWhatIsMissingAndEachFlushAddsOnlyWhatIsNew) {
  CpuAudit audit;
  Ledger ledger;
  audit.settle({.used_ns = 50, .sampled_ns = 20, .short_tasks_ns = 10}, ledger);
  audit.settle({.used_ns = 100,
                .sampled_ns = 40,
                .short_tasks_ns = 30,
                .throttled_ns = 5,
                .off_counter_share = 0.1,
                .kernel_share = 0.5,
                .earlier_children_ns = 7},
               ledger);
  EXPECT_EQ(ledger.cpu_ns, 107);
  EXPECT_EQ(ledger.unsampled_ns, (Ledger::Counters{{unsampled::kShortTasks, 30},
                                                   {unsampled::kTurns, 10},
                                                   {unsampled::kThrottling, 5},
                                                   {unsampled::kKernel, 15},
                                                   {unsampled::kEarlierChildren, 7}}));
}

TEST(CoverageNotice, ComesOverATenthAndAdvisesOnEachCauseThatMatters) {
  const auto notice = [](uint64_t used_ms, Ledger::Counters missing) {
    return coverage_notice({.cpu_ns = used_ms * kMs, .unsampled_ns = std::move(missing)});
  };
  EXPECT_EQ(notice(1000, {{unsampled::kKernel, 100 * kMs}}), std::nullopt);
  EXPECT_EQ(notice(10, {{unsampled::kKernel, 10 * kMs}}), std::nullopt);
  const std::string text = notice(1000, {{unsampled::kKernel, 10 * kMs},
                                         {unsampled::kThrottling, 200 * kMs},
                                         {unsampled::kTurns, 500 * kMs}})
                               .value();
  EXPECT_THAT(text, HasSubstr("only 29% of the 1.00 s of CPU time used. 50% passed while other"));
  EXPECT_THAT(text, HasSubstr("20% passed while the kernel throttled"));
  EXPECT_THAT(text, testing::Not(HasSubstr("paranoid")));
}

// The share of a second's samples that fall in the first `busy_ns` of each `cycle_ns`, and their
// rate.
std::pair<double, uint64_t> sample_cycles(uint64_t period_ns, uint64_t cycle_ns, uint64_t busy_ns) {
  Thinning thinning;
  uint64_t kept = 0;
  uint64_t busy = 0;
  for (uint64_t time_ns = 7 * kUs; time_ns < 1000 * kMs; time_ns += detuned(period_ns)) {
    if (!thinning.keeps_next()) continue;
    ++kept;
    busy += time_ns % cycle_ns < busy_ns ? 1 : 0;
  }
  return {static_cast<double>(busy) / static_cast<double>(kept), kept};
}

TEST(Detuning, NoRoundCycleKeepsStepAndTheMeanRateIsTheRoundOne) {
  for (const uint64_t period_ns : {250 * kUs, kMs}) {
    for (uint64_t cycle_ns = 125 * kUs; cycle_ns <= 10 * kMs; cycle_ns += 125 * kUs) {
      EXPECT_NEAR(sample_cycles(period_ns, cycle_ns, cycle_ns / 2).first, 0.5, 0.05) << cycle_ns;
    }
    const auto [share, rate_hz] = sample_cycles(period_ns, 10 * kMs, 400 * kUs);
    EXPECT_NEAR(share, 0.04, 0.005);
    EXPECT_NEAR(static_cast<double>(rate_hz * period_ns), 1e9, 1.5e7);
  }
}

TEST(TaskFamily, OwnsWhatItsRecordsNameAndNoStrangerWithAReusedNumber) {
  TaskFamily family;
  const auto owns = [&](int32_t tid, uint64_t time_ns, CpuMode mode = CpuMode::user) {
    return family.owns({.pid = tid, .tid = tid, .mode = mode}, time_ns);
  };
  EXPECT_FALSE(owns(5, 1));
  family.follow({10, NameRecord{5, 5, "command", true}});
  family.follow({20, ForkRecord{6, 6, 5, 5}});
  EXPECT_TRUE(owns(5, 25) && owns(6, 25) && !owns(7, 25));
  family.follow({30, ExitRecord{6, 6}});
  EXPECT_TRUE(owns(6, 40, CpuMode::kernel));
  EXPECT_FALSE(owns(6, 40));
  EXPECT_FALSE(owns(6, 500 * kMs, CpuMode::kernel));
}

}  // namespace
}  // namespace op::test
