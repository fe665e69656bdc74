#include "tests/e2e/operf/recording.h"

namespace op::test {
namespace {

using AnySignal = OperfTest;

TEST_F(AnySignal, GoesToTheCommandAndLeavesAFinishedProfile) {
  for (const int signal : {SIGQUIT, SIGUSR1, SIGUSR2, SIGALRM, SIGPROF, SIGABRT, SIGRTMIN + 1}) {
    Process recorder(operf({"--exit-status", "sh", "-c", "echo ready; exec sleep 60"}),
                     {.before_exec = limit(RLIMIT_CORE, 0, 0)});
    ASSERT_TRUE(recorder.wait_for_output("ready"));
    recorder.signal(signal);
    const Result result = recorder.wait();
    EXPECT_EQ(result.status, 128 + signal) << result;
    EXPECT_THAT(result.err, HasSubstr("Profiling done."));
    EXPECT_TRUE(session().info.runs.at(0).finished) << signal;
  }
}

TEST_F(AnySignal, ThatTheCommandHandlesEndsNothingHoweverOftenItComes) {
  const char* script =
      "n=0; trap 'n=$((n+1)); echo got $n' USR1; echo ready; "
      "while [ $n -lt 2 ]; do sleep 0.2; done; exit 7";
  Process recorder(operf({"--exit-status", "sh", "-c", script}));
  for (const char* cue : {"ready", "got 1"}) {
    ASSERT_TRUE(recorder.wait_for_output(cue));
    recorder.signal(SIGUSR1);
  }
  EXPECT_EQ(recorder.wait().status, 7);
}

TEST_F(AnySignal, EndsARecordingWithoutACommandAndSparesTheProcess) {
  Process workload({"sleep", "60"});
  Process recorder(operf({pid_option(workload)}));
  ASSERT_TRUE(recorder.wait_for_output(kAttached));
  recorder.signal(SIGUSR2);
  EXPECT_EQ(recorder.wait().status, 0);
  EXPECT_TRUE(session().info.runs.at(0).finished);
  workload.signal(SIGKILL);
  EXPECT_EQ(workload.wait().status, 128 + SIGKILL);
}

TEST_F(AnySignal, SigtermEndsACommandThatIsStopped) {
  const char* script =
      "(until grep -q 'T (stopped)' /proc/$$/status; do sleep 0.01; done; "
      "echo stopped) & kill -STOP $$; sleep 60";
  Process recorder(operf({"--exit-status", "sh", "-c", script}));
  ASSERT_TRUE(recorder.wait_for_output("stopped"));
  recorder.signal(SIGTERM);
  EXPECT_EQ(recorder.wait().status, 128 + SIGTERM);
}

}  // namespace
}  // namespace op::test
