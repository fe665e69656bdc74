#include "libop/session/metrics/coverage.h"
#include "tests/e2e/operf/recording.h"

namespace op::test {
namespace {

using testing::Not;

class Shares : public OperfTest {
 protected:
  void SetUp() override {
    SKIP_UNLESS_SAMPLING();
    std::filesystem::permissions(dir_.path(), std::filesystem::perms::all);
    program_ = compile("shares.c", dir_ / "shares", {"-pthread"});
  }
  // Gives the share that the workload measured.
  double record(Words flags, const Words& arguments, bool unprivileged = false) {
    std::filesystem::remove_all(dir_ / "data");
    flags.insert(flags.end(), {"-e", "CPU_CLOCK"});
    // Under a shell, so that the threads are not the command's own.
    flags.insert(flags.end(), {"sh", "-c", "\"$@\"; :", "sh", program_});
    flags.insert(flags.end(), arguments.begin(), arguments.end());
    recorded_ = run(operf(flags), {.unprivileged = unprivileged});
    EXPECT_EQ(recorded_.status, 0) << recorded_;
    table_ = report("-l");
    return std::stod(recorded_.out);
  }
  double own_seconds() const { return std::stod(split(recorded_.out, ' ').at(1)); }
  double own_short_share() const { return std::stod(split(recorded_.out, ' ').at(2)); }
  double used_seconds() const { return static_cast<double>(session().info.ledger().cpu_ns) / 1e9; }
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
    for (const char* kind : {"threads", "processes"}) {
      const double truth = record({}, {kind, "3000"}, unprivileged);
      EXPECT_NEAR(table_share("long_task"), truth, 5) << kind << table_;
      EXPECT_GT(table_share("[unsampled]"), 20) << kind;
      EXPECT_GT(used_seconds(), 0.98 * own_seconds()) << kind;
    }
    const double truth = record({"-g"}, {"threads", "4000"}, unprivileged);
    EXPECT_NEAR(folded_share("long_task"), truth, 5) << table_;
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

bool kernel_is_roots_alone() {
  return std::stoi(read_file("/proc/sys/kernel/perf_event_paranoid")) >= 2;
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

TEST_F(Shares, AttachingCountsTheShortThreadsOfFourThreadsAtOnce) {
  Process workload({program_, "spawners", "1000"});
  ASSERT_TRUE(workload.wait_for_output("ready"));
  Process recorder(operf({"-e", "CPU_CLOCK", pid_option(workload)}));
  ASSERT_TRUE(recorder.wait_for_output(kAttached));
  workload.signal(SIGUSR1);
  ASSERT_TRUE(workload.wait_for_output("done"));
  recorder.signal(SIGINT);
  EXPECT_THAT(recorder.wait().err, HasSubstr("too short to sample"));
  workload.signal(SIGUSR1);
  table_ = report("-l");
  EXPECT_NEAR(table_share("long_task"), std::stod(workload.wait().out), 5) << table_;
}

TEST_F(Shares, KernelTimeBeforeManyShortTasksStaysWithItsApplication) {
  SKIP_UNLESS_SAMPLING(true);
  SKIP_UNLESS(kernel_is_roots_alone(), kernel, "anyone may sample this kernel");
  const std::string reader = dir_ / "reader";
  std::filesystem::copy_file(program_, reader);
  // The sleep outlasts what the recorder knows of a process that has ended.
  recorded_ = run(operf({"-e", "CPU_CLOCK", "sh", "-c",
                         "$0 kernel >/dev/null; sleep 1.1; $1 threads 1500", reader, program_}),
                  {.unprivileged = true});
  EXPECT_THAT(recorded_.err, HasSubstr("That time is in [unsampled] too"));
  table_ = report("-l");
  EXPECT_NEAR(table_share("long_task"),
              std::stod(recorded_.out) * own_seconds() / (own_seconds() + 0.3), 5)
      << table_;
  const Profile profile = session().profile;
  uint64_t readers_ns = 0;
  for (const Count& count : profile.counts) {
    const ImageId application = profile.contexts[count.context].application;
    if (profile.images[application].path == reader) readers_ns += count.weight;
  }
  EXPECT_THAT(readers_ns, IsAbout(0.3e9));
}

TEST_F(Shares, CpuWideGivesShortTasksTheirFunctionsAndKeepsNoStrangers) {
  SKIP_UNLESS_SAMPLING_CPUS();
  const Process stranger({spinner("stranger", "strange_work"), "30"});
  for (const char* kind : {"threads", "processes"}) {
    const double truth = record({"--cpu-wide"}, {kind, "3000"});
    EXPECT_NEAR(table_share("long_task"), truth, 5) << table_;
    EXPECT_NEAR(table_share("short_task"), own_short_share(), 5) << table_;
    EXPECT_EQ(table_share("[unsampled]") + table_share("strange_work"), 0);
    EXPECT_THAT(recorded_.err, Not(HasSubstr("cover only")));
  }
}

// Some fifteen samples in a row meet the same half, so thousands are needed on a busy machine.
TEST_F(Shares, FunctionsThatAlternateByTheClockGetHalfEach) {
  for (const char* period_us : {"125", "250", "500", "1000", "2000", "10000"}) {
    const double truth = record({}, {"alternate", period_us, "1.6"});
    const double first = table_share("first_half");
    EXPECT_NEAR(100 * first / (first + table_share("second_half")), truth, 5) << period_us;
    EXPECT_EQ(table_share("[unsampled]"), 0);
  }
  const double truth = record({"-g"}, {"alternate", "1000", "6"}, why_sampling_fails(true).empty());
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
  SKIP_UNLESS(kernel_is_roots_alone(), kernel, "anyone may sample this kernel");
  record({}, {"kernel"}, true);
  EXPECT_THAT(recorded_.err, HasSubstr("was spent in the kernel"));
  EXPECT_THAT(recorded_.err, Not(HasSubstr("idle")));
  const Ledger ledger = session().info.ledger();
  EXPECT_GT(counter(ledger.unsampled_ns, unsampled::kKernel), 0.8 * 0.3e9);
  EXPECT_EQ(samples_in("[unsampled]"), 0);
  EXPECT_THAT(run(operf({"--cpu-wide", "true"}), {.unprivileged = true}).err,
              HasSubstr("needs root"));
}

TEST_F(Shares, KernelTimeIsToldOfInALiveChildAndAfterADelay) {
  SKIP_UNLESS_SAMPLING(true);
  SKIP_UNLESS(kernel_is_roots_alone(), kernel, "anyone may sample this kernel");
  const auto expect_kernel_alone = [&](const Result& result) {
    EXPECT_THAT(result.err, HasSubstr("was spent in the kernel"));
    const Ledger ledger = session().info.ledger();
    EXPECT_GT(counter(ledger.unsampled_ns, unsampled::kKernel), 0.8 * used_seconds() * 1e9);
  };
  expect_kernel_alone(run(operf({"-e", "CPU_CLOCK", "--duration=1", "sh", "-c",
                                 "timeout 2 dd if=/dev/zero of=/dev/null bs=1M; :"}),
                          {.unprivileged = true}));
  expect_kernel_alone(run(operf({"-e", "CPU_CLOCK", "--delay=1", program_, "kernel", "0.95"}),
                          {.unprivileged = true}));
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
