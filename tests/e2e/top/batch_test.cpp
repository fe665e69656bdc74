#include <fmt/core.h>
#include <gmock/gmock.h>

#include <csignal>

#include "libop/base/text.h"
#include "tests/support/command.h"
#include "tests/support/paths.h"

namespace op::test {
namespace {

using testing::AllOf;
using testing::HasSubstr;

class Batch : public testing::Test {
 protected:
  // In the last frame.
  static double share_of(const std::string& output, const std::string& name) {
    for (const std::string& line : split(output.substr(output.rfind("optop ")), '\n')) {
      if (line.ends_with("  " + name)) return std::stod(line);
    }
    return -1;
  }
  RunOptions here(bool unprivileged = false) const {
    return {.directory = dir_.path(),
            .environment = {"TMPDIR=" + scratch_.path().native()},
            .unprivileged = unprivileged};
  }

  TempDir dir_;
  TempDir scratch_;
  std::string split_ = compile("split.c", dir_ / "split");
};

TEST_F(Batch, ACommandEndsWithAFrameOfItsWholeRun) {
  SKIP_UNLESS_SAMPLING();
  // In user mode alone, the kernel's work for other programs takes no share from these functions.
  const std::string out =
      run_ok({tool("optop"), "-e", "CPU_CLOCK:500000:0:0:1", "-i", "0.1", "-w", "1", split_, "0.8"},
             here());
  const double heavy = std::stod(out.substr(out.find("heavy ") + 6));
  EXPECT_NEAR(share_of(out, "heavy"), heavy, 4) << out;
  EXPECT_NEAR(share_of(out, "light"), 100 - heavy, 4);
  EXPECT_THAT(out, AllOf(HasSubstr(", last "), HasSubstr("[ended] ")));
  EXPECT_TRUE(is_empty(scratch_.path()));
}

TEST_F(Batch, WatchesRunningProcessesAndLeavesThemRunning) {
  SKIP_UNLESS_SAMPLING();
  const Process first({split_, "600"});
  const Process second({split_, "601"});
  const std::string out =
      run_ok({tool("optop"), "-p", fmt::format("{},{}", first.pid(), second.pid()), "--by=process",
              "-n", "2", "-i", "0.7", "--all"},
             here());
  EXPECT_EQ(std::ranges::count_if(split(out, '\n'),
                                  [](auto& line) { return line.starts_with("optop "); }),
            2);
  EXPECT_NEAR(share_of(out, "split 600") + share_of(out, "split 601"), 100, 0.2) << out;
  EXPECT_EQ(kill(first.pid(), 0), 0);
}

TEST_F(Batch, WatchesTheWholeSystem) {
  SKIP_UNLESS_SAMPLING_CPUS();
  const Process busy({split_, "600"});
  const std::string out =
      run_ok({tool("optop"), "--by=binary", "-n", "2", "-i", "0.5", "-a", "--rows=9999"}, here());
  EXPECT_GT(share_of(out, split_), 0);
}

TEST_F(Batch, AnotherUserFollowsARunningOperf) {
  SKIP_UNLESS_SAMPLING();
  const std::string session = "--session-dir=" + (dir_ / "data");
  Process recorder({tool("operf"), session, "--flush-interval=0.2", split_, "600"});
  ASSERT_TRUE(recorder.wait_for_output("Profiler started"));
  Process follower({tool("optop"), session, "-i", "0.1"}, here(/*unprivileged=*/true));
  ASSERT_TRUE(follower.wait_for_output("  heavy\n"));
  recorder.signal(SIGINT);
  recorder.wait();
  const Result result = follower.wait();
  EXPECT_EQ(result.status, 0) << result;
  uint64_t samples = 0;
  for (const std::string& row :
       split(run_ok({tool("opreport"), session, "--by=run", "-n"}), '\n')) {
    samples += std::stoull(row);
  }
  EXPECT_THAT(result.out.substr(result.out.rfind("[ended]")),
              HasSubstr(fmt::format(": {} samples", samples)));
}

TEST_F(Batch, ErrorsNameTheirCause) {
  for (const auto& [arguments, cause] : std::vector<std::pair<Words, std::string>>{
           {{"--by=colour"}, "function, binary"},
           {{"-i", "0"}, "seconds"},
           {{"-g", "--session-dir=x"}, "follows another recorder"},
           {{"--session-dir=nowhere"}, "holds no current session"},
           {{"-p", "x"}, "process"},
           {{"./no-such-program"}, "no-such-program"}}) {
    Words command = {tool("optop")};
    command.insert(command.end(), arguments.begin(), arguments.end());
    const Result result = run(command, here());
    EXPECT_NE(result.status, 0) << result;
    EXPECT_THAT(result.err, HasSubstr(cause));
    EXPECT_EQ(result.out, "");
  }
  EXPECT_TRUE(is_empty(scratch_.path()));
}

}  // namespace
}  // namespace op::test
