#include <gmock/gmock.h>

#include <map>
#include <random>

#include "daemon/sources/wall/task_files.h"
#include "daemon/sources/wall/thread_account.h"
#include "daemon/sources/wall/wait_reasons.h"

namespace op::test {
namespace {

using testing::ElementsAre;
using testing::Pair;

constexpr uint64_t kMicrosecond = 1000;
constexpr uint64_t kMillisecond = 1000 * kMicrosecond;

// A thread's records, written by hand. It is born at 1 s.
class WallAccount : public testing::Test {
 protected:
  WallAccount() { read_times(); }

  static Sight at(const std::string& place) { return {.labels = {{"place", place}}}; }
  void run(uint64_t ns) {
    now_ns_ += ns;
    times_.cpu_ns += ns;
  }
  void sample(const std::string& place) {
    account_.add_sample(now_ns_, std::make_shared<Sight>(at(place)));
  }
  // With a place, it is looked at as it begins.
  void sleep(uint64_t blocked_ns, const std::string& place = "", uint64_t delay_ns = 0,
             uint64_t waking_ns = 0) {
    account_.switch_out(now_ns_, false);
    if (!place.empty()) account_.add_look({now_ns_, now_ns_ + kMicrosecond, at(place)});
    account_.switch_in(now_ns_ += blocked_ns + delay_ns + waking_ns);
    times_.delay_ns += delay_ns;
    times_.cpu_ns += waking_ns;
  }
  void be_preempted(uint64_t ns) {
    account_.switch_out(now_ns_, true);
    account_.switch_in(now_ns_ += ns);
    times_.delay_ns += ns;
  }
  void read_times() { account_.add_reading(now_ns_, times_); }

  // Nanoseconds by "STATE PLACE", so far.
  const std::map<std::string, uint64_t>& take(
      ThreadAccount::Extent extent = ThreadAccount::Extent::all) {
    constexpr const char* kStates[] = {"running", "runnable", "blocked"};
    for (const auto& [row, ns] : account_.take(now_ns_, extent)) {
      const std::string place = row.sight ? std::get<std::string>(row.sight->labels[0].value) : "?";
      if (ns != 0) totals_[kStates[static_cast<int>(row.state)] + (" " + place)] += ns;
      ++rows_;
    }
    return totals_;
  }

  BucketGrid grid_{10 * kMillisecond, 3 * kMillisecond};
  uint64_t now_ns_ = 1000 * kMillisecond;
  SchedulerTimes times_;
  ThreadAccount account_{grid_, kMillisecond, ThreadAccount::Phase::running, now_ns_};
  std::map<std::string, uint64_t> totals_;
  size_t rows_ = 0;
};

TEST_F(WallAccount, AnHourAsleepIsThreeRows) {
  sleep(3'600'000 * kMillisecond, "read");
  EXPECT_THAT(take(), ElementsAre(Pair("blocked read", 3'600'000 * kMillisecond)));
  EXPECT_EQ(rows_, 3);
}

TEST_F(WallAccount, ALookThatAWakingInterruptedIsNotBelieved) {
  account_.switch_out(now_ns_, false);
  account_.add_look({now_ns_ + 90 * kMicrosecond, now_ns_ + 110 * kMicrosecond, at("torn")});
  account_.switch_in(now_ns_ += 100 * kMicrosecond);
  sleep(5 * kMillisecond);
  EXPECT_THAT(take(), ElementsAre(Pair("blocked ?", 5100 * kMicrosecond)));
}

TEST_F(WallAccount, TheWaitForACpuAfterWakingIsRunnable) {
  sleep(2 * kMillisecond, "read", 7 * kMillisecond);
  be_preempted(3 * kMillisecond);
  read_times();
  EXPECT_THAT(take(), ElementsAre(Pair("blocked read", 2 * kMillisecond),
                                  Pair("runnable ?", 3 * kMillisecond),
                                  Pair("runnable read", 7 * kMillisecond)));
}

TEST_F(WallAccount, CpuTimeThatIsChargedBeforeTheSwitchRecordIsNotBlocked) {
  for (int round = 0; round < 1000; ++round) {
    sleep(100 * kMicrosecond, "read", 0, 15 * kMicrosecond);
    if (round % 4 == 3) read_times();
  }
  EXPECT_THAT(take(), ElementsAre(Pair("blocked read", 100 * kMillisecond),
                                  Pair("running read", 15 * kMillisecond)));
}

TEST_F(WallAccount, CpuTimeThatIsCountedLateIsNotTakenFromASleep) {
  for (int round = 0; round < 2; ++round) {
    const SchedulerTimes stale = times_;
    run(3 * kMillisecond);
    account_.add_reading(now_ns_, stale);
    sleep(kMillisecond, "read");
    read_times();
    take(ThreadAccount::Extent::settled);
  }
  EXPECT_THAT(take(), ElementsAre(Pair("blocked read", 2 * kMillisecond),
                                  Pair("running ?", 6 * kMillisecond)));
}

TEST_F(WallAccount, TimeThatSamplesPassOverIsNotChargedToThem) {
  for (int tick = 0; tick < 100; ++tick) {
    run(kMillisecond);
    if (tick % 2 == 0) sample("user");
  }
  EXPECT_THAT(take(), ElementsAre(Pair("running ?", 50 * kMillisecond),
                                  Pair("running user", 50 * kMillisecond)));
}

TEST_F(WallAccount, ASampleThatComesEarlyGetsItsTickLater) {
  for (int tick = 0; tick < 20; ++tick) {
    run(kMillisecond / 10);
    sample("early");
  }
  run(18 * kMillisecond);
  EXPECT_THAT(take(), ElementsAre(Pair("running early", 20 * kMillisecond)));
}

TEST_F(WallAccount, ALongSleepDoesNotSpeakForShortOnes) {
  sleep(1000 * kMillisecond, "idle");
  sleep(100 * kMicrosecond);
  EXPECT_THAT(take(), ElementsAre(Pair("blocked ?", 100 * kMicrosecond),
                                  Pair("blocked idle", 1000 * kMillisecond)));
}

TEST_F(WallAccount, ALongSleepIsPlacedOnlyByAHabit) {
  sleep(50 * kMillisecond, "lock");
  sleep(50 * kMillisecond);
  EXPECT_THAT(take(), ElementsAre(Pair("blocked ?", 50 * kMillisecond),
                                  Pair("blocked lock", 50 * kMillisecond)));
  for (int round = 0; round < 9; ++round) sleep(50 * kMillisecond, round < 8 ? "lock" : "");
  EXPECT_THAT(take(), ElementsAre(Pair("blocked ?", 50 * kMillisecond),
                                  Pair("blocked lock", 500 * kMillisecond)));
}

TEST_F(WallAccount, SleepsGetTheirDueHoweverSeldomTheyAreMet) {
  for (int round = 0; round < 1000; ++round) {
    sleep(100 * kMicrosecond, round % 200 == 0 ? "seldom" : "");
    sleep(300 * kMicrosecond, round % 2 == 0 ? "often" : "");
  }
  EXPECT_THAT(take(), ElementsAre(Pair("blocked often", 300 * kMillisecond),
                                  Pair("blocked seldom", 100 * kMillisecond)));
}

// The two sleeps are alike but for their place in the loop, and one is met ten times as often.
TEST_F(WallAccount, StepsOfALoopAreToldApartThoughLooksLengthenThem) {
  const auto step = [&](const std::string& place, bool is_met) {
    sleep((is_met ? 300 : 200) * kMicrosecond, is_met ? place : "");
  };
  for (int round = 0; round < 1000; ++round) {
    run(150 * kMicrosecond);
    sleep(5 * kMillisecond, "poll");
    run(15 * kMicrosecond);
    step("pipe", round % 100 == 0);
    run(15 * kMicrosecond);
    step("lock", round % 10 == 0);
  }
  EXPECT_THAT(take(), testing::IsSupersetOf({Pair("blocked pipe", 201 * kMillisecond),
                                             Pair("blocked lock", 210 * kMillisecond)}));
}

TEST_F(WallAccount, StatesAddUpToTheLifetimeWhateverHappens) {
  std::mt19937 random(1);
  const uint64_t born_ns = now_ns_;
  const auto length = [&] { return (2 + random() % 1000) * kMicrosecond << random() % 8; };
  for (int step = 0; step < 5000; ++step) {
    const std::string place(1, static_cast<char>('a' + random() % 40));
    const auto choice = random() % 16;
    if (choice < 4) run(length());
    if (choice == 4) sample(place);
    if (choice == 5) be_preempted(length());
    if (choice >= 6 && choice < 12)
      sleep(length(), choice < 8 ? place : "", length() / 4, length() / 100);
    if (choice == 12 || choice == 13) read_times();
    if (choice == 14) take(ThreadAccount::Extent::settled);
    if (choice == 15) take(ThreadAccount::Extent::most);
  }
  uint64_t sum_ns = 0;
  for (const auto& [name, ns] : take()) sum_ns += ns;
  EXPECT_EQ(sum_ns, now_ns_ - born_ns);
}

TEST(TaskFiles, AreParsed) {
  const auto call = parse_sleeper_call("0 0x3 0x7ffd10 0x1 0x0 0x0 0x9 0x7ffd00000000 0x7f12\n");
  ASSERT_TRUE(call);
  EXPECT_EQ(std::tuple(call->number, call->arguments[5], call->stack_pointer, call->pc),
            std::tuple(0, 9, 0x7ffd00000000, 0x7f12));
  EXPECT_EQ(parse_sleeper_call("-1 0xffd0 0x8048\n").value_or(SleeperCall()).pc, 0x8048);
  EXPECT_FALSE(parse_sleeper_call("running\n"));
  EXPECT_FALSE(parse_sleeper_call("7 0x1 0x2\n"));
  EXPECT_EQ(parse_task_state("12 (a) R (b) T 1 2"), 'T');
  const SchedulerTimes times = parse_scheduler_times("5 67 8\n").value_or(SchedulerTimes());
  EXPECT_EQ(std::pair(times.cpu_ns, times.delay_ns), (std::pair<uint64_t, uint64_t>(5, 67)));
  EXPECT_FALSE(parse_scheduler_times("5\n"));
  EXPECT_FALSE(parse_scheduler_times("0 0 0\n"));
  const auto callers = parse_kernel_stack("[<0>] a.isra.0+0x1f/0x80 [fuse]\n[<0>] 0xffff0000\n");
  ASSERT_EQ(callers.size(), 1);
  EXPECT_EQ(std::tuple(callers[0].function, callers[0].offset, callers[0].function_size),
            std::tuple("a.isra.0", 0x1f, 0x80));
}

TEST(WaitReasons, FollowFromKernelFunctions) {
  EXPECT_STREQ(reason_for_channel("anon_pipe_read"), "pipe");
  EXPECT_STREQ(reason_for_channel("do_epoll_wait"), "poll");
  EXPECT_STREQ(reason_for_channel("sk_wait_data"), "network");
  EXPECT_STREQ(reason_for_channel("task_work_run"), "other");
  EXPECT_STREQ(reason_for_channel("0"), "other");
}

}  // namespace
}  // namespace op::test
