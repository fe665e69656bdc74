#include "tests/e2e/operf/recording.h"

namespace op::test {
namespace {

using Repeat = OperfTest;

void expect_samples_in_each_of(size_t runs, const Session& all) {
  ASSERT_EQ(all.info.runs.size(), runs);
  std::vector<uint64_t> samples(runs);
  for (const Count& count : all.profile.counts) {
    samples.at(all.profile.contexts[count.context].run - 1) += count.samples;
  }
  for (size_t i = 0; i < samples.size(); ++i) {
    const RunInfo& each = all.info.runs[i];
    EXPECT_TRUE(each.finished);
    EXPECT_GT(samples[i], 0);
    EXPECT_EQ(samples[i], each.ledger.attributed + counter(each.ledger.lost, loss::kNoMapping));
  }
}

TEST_F(Repeat, KeepsRunsApartInOneSession) {
  const std::string program = spinner("program", "hot");
  run_ok(operf({"true"}));
  const Result result = run(operf({"--repeat=3", program, "0.05"}));
  EXPECT_EQ(result.status, 0) << result;
  EXPECT_THAT(result.err, HasSubstr("Recorded 3 runs"));
  for (const char* line : {"Profiler started", "Profiling done."}) {
    EXPECT_EQ(result.err.find(line), result.err.rfind(line)) << result;
  }
  EXPECT_EQ(session("previous").info.runs.at(0).target, "true");

  run_ok(operf({"--repeat=2", "--append", program, "0.05"}));
  EXPECT_EQ(session("previous").info.runs.at(0).target, "true");
  expect_samples_in_each_of(5, session());
}

TEST_F(Repeat, CompactionKeepsRunsApart) {
  constexpr size_t kRuns = 40;
  run_ok(operf({"--repeat=" + std::to_string(kRuns), spinner("program", "hot"), "0.003"}));
  const std::filesystem::directory_iterator files(dir_ / "data/samples/current");
  EXPECT_LT(std::distance(begin(files), end(files)), kRuns);
  expect_samples_in_each_of(kRuns, session());
}

TEST_F(Repeat, EveryRunStartsAsWithoutAProfiler) {
  const Words show{"grep", "-hE", "^Sig(Blk|Ign)|open files", "/proc/self/status",
                   "/proc/self/limits"};
  const RunOptions options{.before_exec = limit(RLIMIT_NOFILE, 500, 1000)};
  const std::string alone = run_ok(show, options);
  Words arguments = show;
  arguments.insert(arguments.begin(), "--repeat=2");
  EXPECT_EQ(run_ok(operf(arguments), options), alone + alone);
}

TEST_F(Repeat, AFailingRunStopsTheSeries) {
  const Result result = run(operf({"--repeat=4", "mkdir", dir_ / "once"}));
  EXPECT_EQ(result.status, 1);
  EXPECT_THAT(result.err, HasSubstr("Run 2 of 4 failed"));
  EXPECT_EQ(session().info.runs.size(), 2);
  EXPECT_EQ(run(operf({"--repeat=4", "--exit-status", "sh", "-c", "exit 7"})).status, 7);
}

TEST_F(Repeat, ASignalStopsTheSeriesButADurationDoesNot) {
  Process recorder(operf(
      {"--repeat=4", "sh", "-c", "trap 'exit 0' TERM; echo ready; while :; do sleep 0.01; done"}));
  ASSERT_TRUE(recorder.wait_for_output("ready\n"));
  recorder.signal(SIGTERM);
  const Result result = recorder.wait();
  EXPECT_EQ(result.status, 1);
  EXPECT_THAT(result.err, HasSubstr("Run 1 of 4 was interrupted"));
  EXPECT_EQ(session().info.runs.size(), 1);

  run_ok(operf({"--repeat=2", "--duration=0.05", "sleep", "60"}));
  EXPECT_EQ(session().info.runs.size(), 2);
}

TEST_F(Repeat, NeedsACommandAndANumber) {
  for (const Words& words :
       {Words{"--repeat=2", "--system-wide"},
        Words{"--repeat=2", "--pid=" + std::to_string(getpid())}, Words{"--repeat=0", "true"}}) {
    const Result result = run(operf(words));
    EXPECT_EQ(result.status, 1);
    EXPECT_THAT(result.err, HasSubstr("--repeat"));
  }
}

}  // namespace
}  // namespace op::test
