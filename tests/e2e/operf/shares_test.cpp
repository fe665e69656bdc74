#include "libop/session/coverage.h"
#include "tests/e2e/operf/recording.h"

namespace op::test {
namespace {

using testing::Not;

class Shares : public OperfTest {
 protected:
  // Gives the share that the workload measured.
  double record(Words flags, const Words& arguments, bool unprivileged = false) {
    std::filesystem::permissions(dir_.path(), std::filesystem::perms::all);
    std::filesystem::remove_all(dir_ / "data");
    if (program_.empty()) program_ = compile("shares.c", dir_ / "shares", {"-pthread"});
    flags.insert(flags.end(), {"-e", "CPU_CLOCK"});
    // Under a shell, so that the threads are not the command's own.
    flags.insert(flags.end(), {"sh", "-c", "\"$@\"; :", "sh", program_});
    flags.insert(flags.end(), arguments.begin(), arguments.end());
    recorded_ = run(operf(flags), {.unprivileged = unprivileged});
    EXPECT_EQ(recorded_.status, 0) << recorded_;
    table_ = report("-l");
    return std::stod(recorded_.out);
  }
  double share_until_exits() const { return std::stod(split(recorded_.out, ' ').at(1)); }
  Result report(const std::string& flag) const {
    return run({tool("opreport"), "--session-dir", dir_ / "data", flag});
  }
  double table_share(const std::string& function) const {
    double percent = 0;
    for (const std::string& line : split(table_.out, '\n')) {
      if (line.ends_with(" " + function)) percent += std::stod(split(line, ' ').at(1));
    }
    return percent;
  }
  double folded_share(const std::string& function) const {
    double all = 0;
    double own = 0;
    for (const std::string& line : split(report("--format=folded").out, '\n')) {
      const double value = std::stod(line.substr(line.rfind(' ')));
      all += value;
      if (line.find(function) != std::string::npos) own += value;
    }
    return 100 * own / all;
  }
  void expect_short_threads_to_count(bool unprivileged) {
    record({}, {"threads", "1000"}, unprivileged);
    EXPECT_NEAR(table_share("long_task"), share_until_exits(), 5) << table_;
    EXPECT_GT(table_share("[unsampled]"), 20);
    record({"-g"}, {"threads", "2000"}, unprivileged);
    EXPECT_NEAR(folded_share("long_task"), share_until_exits(), 5) << table_;
    EXPECT_THAT(recorded_.err, HasSubstr("--cpu-wide"));
    EXPECT_THAT(table_.err, HasSubstr("too short to sample"));
    EXPECT_EQ(report("--xml").err, "");
  }

  std::string program_;
  Result recorded_;
  Result table_;
};

// Older kernels lose the samples of a parent that is not the command itself.
bool kernel_keeps_parents_samples() {
  const std::vector<std::string> release = split(read_file("/proc/sys/kernel/osrelease"), '.');
  return std::pair(std::stoi(release.at(0)), std::stoi(release.at(1))) >= std::pair(6, 12);
}

TEST_F(Shares, ALongThreadAmongShortOnesHasItsShareForRoot) {
  SKIP_UNLESS_ROOT();
  SKIP_UNLESS(kernel_keeps_parents_samples(), kernel, "it takes Linux 6.12");
  expect_short_threads_to_count(false);
}

TEST_F(Shares, ALongThreadAmongShortOnesHasItsShareForAnOrdinaryUser) {
  SKIP_UNLESS_SAMPLING(true);
  SKIP_UNLESS(kernel_keeps_parents_samples(), kernel, "it takes Linux 6.12");
  expect_short_threads_to_count(true);
}

TEST_F(Shares, CpuWideGivesShortTasksTheirFunctionsAndKeepsNoStrangers) {
  SKIP_UNLESS_SAMPLING_CPUS();
  const Process stranger({spinner("stranger", "strange_work"), "30"});
  for (const char* kind : {"threads", "processes"}) {
    const double truth = record({"--cpu-wide"}, {kind, "1000"});
    EXPECT_NEAR(table_share("long_task"), truth, 5) << table_;
    EXPECT_NEAR(table_share("short_task"), 0.75 * truth, 6);
    EXPECT_EQ(table_share("[unsampled]") + table_share("strange_work"), 0);
    EXPECT_THAT(recorded_.err, Not(HasSubstr("cover only")));
  }
}

TEST_F(Shares, FunctionsThatAlternateByTheClockGetHalfEach) {
  for (const char* period_us : {"125", "250", "500", "1000", "2000", "10000"}) {
    const double truth = record({}, {"alternate", period_us, "0.4"});
    const double first = table_share("first_half");
    EXPECT_NEAR(100 * first / (first + table_share("second_half")), truth, 5) << period_us;
    EXPECT_EQ(table_share("[unsampled]"), 0);
  }
  const double truth = record({"-g"}, {"alternate", "1000", "1"}, why_sampling_fails(true).empty());
  const double first = folded_share("first_half");
  EXPECT_NEAR(100 * first / (first + folded_share("second_half")), truth, 5);
}

TEST_F(Shares, ADefaultRateAddsToTheColumnOfItsRoundCount) {
  const std::string program = spinner("spin", "work");
  run_ok(operf({"-e", "CPU_CLOCK:250000", program}));
  run_ok(operf({"-e", "CPU_CLOCK", "--append", program}));
  const Session both = session();
  ASSERT_EQ(both.info.metrics.size(), 1);
  for (const Count& count : both.profile.counts) ASSERT_EQ(count.weight, 250000 * count.samples);
}

TEST_F(Shares, KernelTimeThatMayNotBeSampledIsToldOfAndGetsNoRow) {
  SKIP_UNLESS_SAMPLING(true);
  SKIP_UNLESS(std::stoi(read_file("/proc/sys/kernel/perf_event_paranoid")) >= 2, kernel,
              "anyone may sample this kernel");
  record({}, {"kernel"}, true);
  EXPECT_THAT(recorded_.err, HasSubstr("was spent in the kernel"));
  EXPECT_THAT(recorded_.err, Not(HasSubstr("idle")));
  const Ledger ledger = session().info.ledger();
  EXPECT_GT(counter(ledger.unsampled_ns, unsampled::kKernel), 0.8 * 0.3e9);
  EXPECT_EQ(samples_in("[unsampled]"), 0);
  EXPECT_THAT(run(operf({"--cpu-wide", "true"}), {.unprivileged = true}).err,
              HasSubstr("needs root"));
}

TEST_F(Shares, AProcessWhoseChildrenDoTheWorkIsNotCalledIdle) {
  SKIP_UNLESS(std::filesystem::exists("/proc/thread-self/children"), kernel,
              "it takes CONFIG_PROC_CHILDREN");
  const std::string program = spinner("spin", "work");
  const Process parent({"sh", "-c", program + " 30; :"});
  ASSERT_TRUE(parent.wait_for_output("ready"));
  const Result attached = run(operf({pid_option(parent), "--duration=1"}));
  EXPECT_THAT(attached.err, HasSubstr("child processes that were already running"));
  EXPECT_THAT(attached.err, Not(HasSubstr("idle")));

  const Result left = run(operf({"sh", "-c", "sleep 1 &"}));
  EXPECT_THAT(left.err, HasSubstr("left 1 of its processes running"));
}

}  // namespace
}  // namespace op::test
