#include <csignal>

#include "tests/e2e/jit/jit_session.h"

namespace op::test {
namespace {

using testing::HasSubstr;

class ForkedJit : public JitTest {};

TEST_F(ForkedJit, AChildHasItsParentsNamesInItsParentsImage) {
  for (const char* format : {"map", "dump", "agent"}) {
    record(toy({format, "load:0:A", "fork", "run:0:0.2", "exit", "join"}));
    EXPECT_THAT(seconds()["A"], about(0.2)) << format;
    EXPECT_THAT(top_row(), HasSubstr(litter_->pid() + ".jo")) << format;
  }
}

TEST_F(ForkedJit, WhatEitherCompilesLaterIsNotTheOthers) {
  record(toy({"dump", "load:0:A", "load:1:B", "fork", "run:0:0.2", "load:1:childs", "run:1:0.1",
              "exit", "load:0:parents", "run:0:0.1", "join", "run:1:0.3"}));
  EXPECT_THAT(seconds()["A"], about(0.2));
  EXPECT_THAT(seconds()["childs"], about(0.1));
  EXPECT_THAT(seconds()["parents"], about(0.1));
  EXPECT_THAT(seconds()["B"], about(0.3));
}

TEST_F(ForkedJit, InSharedMemoryAChildRunsWhatItsParentCompilesLater) {
  record(toy({"share", "dump", "load:0:A", "fork", "run:0:0.4", "exit", "load:0:B", "join"}));
  EXPECT_THAT(seconds()["B"], about(0.4));
}

TEST_F(ForkedJit, AMapThatCannotTellWhatTheChildHasNamesNothing) {
  record(toy({"map", "load:0:A", "fork", "run:0:0.2", "exit", "load:0:B", "join"}));
  EXPECT_THAT(seconds(), testing::ElementsAre(testing::Pair("anon", about(0.2))));
}

TEST_F(ForkedJit, AWorkerThatIsAttachedToHasItsParentsNames) {
  const Process server(toy({"map", "load:0:A", "fork", "run:0:60", "exit", "join"}),
                       {.directory = directory_.path()});
  const std::string pid = std::to_string(server.pid());
  const JitLitter litter(pid);
  std::string worker;
  ASSERT_TRUE(eventually([&] {
    worker = trim(read_file("/proc/" + pid + "/task/" + pid + "/children"));
    return !worker.empty();
  }));
  Process recorder(operf({"--pid", worker}, {}), {.directory = directory_.path()});
  ASSERT_TRUE(eventually(
      [&] { return run({tool("opreport")}, {.directory = directory_.path()}).status == 0; }));
  recorder.signal(SIGINT);
  recorder.wait();
  EXPECT_THAT(top_row(), testing::ContainsRegex(pid + "\\.jo +A$"));
}

}  // namespace
}  // namespace op::test
