#include <gmock/gmock.h>

#include "libop/base/text.h"
#include "tests/support/go_programs.h"
#include "tests/support/recorded_stacks.h"

namespace op::test {
namespace {

using testing::HasSubstr;

std::string repeated(const std::string& frames, int count) {
  std::string text;
  for (int i = 0; i < count; ++i) text += frames + ";";
  return text;
}

class Stacks : public testing::Test {
 protected:
  void SetUp() override { SKIP_UNLESS_SAMPLING(); }

  void build(Words flags = {}) {
    flags.emplace_back("-pthread");
    compile("stacks/shapes.c", program, flags);
  }
  FoldedStacks record(const std::string& shape, int size = 1, Words options = {}) {
    options.insert(options.end(), {"-g", program, shape, std::to_string(size)});
    return UserSession(options).folded();
  }
  // Every stack through `leaf` is `frames`, under the program's entry point.
  static void expect_whole(const FoldedStacks& stacks, const std::string& frames,
                           const std::string& leaf = "spin") {
    EXPECT_EQ(stacks.share(frames, leaf), 1) << frames << '\n' << stacks;
    EXPECT_GE(stacks.samples("program;_start"), stacks.samples(leaf)) << stacks;
  }

  TempDir dir;
  std::string program = dir / "program";
};

TEST_F(Stacks, InlinedCallsBecomeFrames) {
  for (const std::string compiler : {"g++", "clang++"}) {
    SKIP_UNLESS_INSTALLED(compiler);
    compile("symbols/inlined.cpp", dir / "inlined.o", {"-c", "-g", "-gsplit-dwarf"}, compiler);
    run_ok({compiler, dir / "inlined.o", "-o", program});
    const UserSession session({"-g", program});
    const FoldedStacks stacks = session.folded({"--inline", "--demangle=none"});
    EXPECT_GT(stacks.share("main;first_entry;_ZN6mixing5twiceIjEET_S1_;_ZN6mixing8scrambleEj;", ""),
              0.7)
        << stacks;

    std::filesystem::remove(dir / "inlined.dwo");
    const FoldedStacks bare = session.folded({"--inline"});
    EXPECT_GT(bare.share("main;first_entry;", ""), 0.7) << bare;
    EXPECT_THAT(split(bare.report().err, '\n'), testing::ElementsAre(HasSubstr("inlined.dwo")));
  }
}

TEST_F(Stacks, LargeFramesAreWholeOrVisiblyCut) {
  build();
  expect_whole(record("frame", 4 << 10), "main;big_frame;spin");
  expect_whole(record("frame", 20 << 10, {"--stack-size=32768"}), "main;big_frame;spin");
  expect_whole(record("recursion", 300), "main;" + repeated("recurse", 300) + "spin");

  const FoldedStacks cut = record("frame", 128 << 10);
  EXPECT_EQ(cut.share("program;[truncated];big_frame;spin", "spin"), 1) << cut;
  EXPECT_THAT(cut.report().err, HasSubstr("--stack-size"));
}

TEST_F(Stacks, ACopyThatEndsAtAnUntouchedPageIsNotCalledTooShort) {
  build();
  const FoldedStacks stacks = record("hole", 512 << 10, {"--stack-size=63K"});
  EXPECT_EQ(stacks.share("program;[truncated];sparse_frame;spin", "spin"), 1) << stacks;
  EXPECT_THAT(stacks.report().err, HasSubstr("--unwind=fp"));
}

TEST_F(Stacks, TenThousandFramesAreCut) {
  build();
  const FoldedStacks stacks = record("recursion", 10000);
  EXPECT_GE(stacks.share("program;[truncated];recurse", "spin"), 1) << stacks;
  EXPECT_EQ(stacks.samples(repeated("recurse", 1024) + "spin"), 0);
}

TEST_F(Stacks, TheCallersOfALeafAreNotSkipped) {
  build({"-fno-omit-frame-pointer"});
  const FoldedStacks stacks = record("copy");
  EXPECT_NEAR(stacks.share("main;x", "main"), 0.75, 0.15) << stacks;
  EXPECT_NEAR(stacks.share("main;y", "main"), 0.25, 0.15) << stacks;
  EXPECT_GT(stacks.share("main;x", "main") + stacks.share("main;y", "main"), 0.98) << stacks;
  EXPECT_LT(stacks.share("main;x;", "main"), 0.1) << stacks;
}

TEST_F(Stacks, ACallAtTheEndOfAFunction) {
  build({"-falign-functions=1", "-fno-toplevel-reorder", "-fno-reorder-functions"});
  expect_whole(record("noreturn"), "main;ends_with_call;spin_and_exit", "spin_and_exit");
}

TEST_F(Stacks, ASignalHandler) {
  build();
  const FoldedStacks stacks = record("signal");
  expect_whole(stacks, "handler;spin");
  EXPECT_GE(stacks.samples("main;await_alarm"), stacks.samples("spin")) << stacks;
}

TEST_F(Stacks, RecursionCountsOncePerSample) {
  build();
  const UserSession session({"-g", program, "mutual", "5"});
  expect_whole(session.folded(), "main;" + repeated("ping;pong", 5) + "spin");
  const std::string table = session.report({"-l", "--inclusive", "-n"}).out;
  for (const std::string& row : split(table, '\n')) {
    if (!row.ends_with(" ping")) continue;
    const double total_percent = parse_real(split(row, ' ').at(3)).value();
    EXPECT_THAT(total_percent, testing::AllOf(testing::Gt(80), testing::Le(100))) << table;
  }
  EXPECT_THAT(table, HasSubstr(" ping\n"));
  EXPECT_EQ(session.folded().samples("spin;spin"), 0);
}

TEST_F(Stacks, RealignedFramesThreadsAndTheDynamicLoader) {
  build();
  expect_whole(record("realigned", 100), "main;realigned;spin");
  for (const auto& [shape, frames] :
       {std::pair("thread", "worker;spin"), {"loader", "early;spin"}}) {
    const FoldedStacks stacks = record(shape);
    EXPECT_EQ(stacks.share(frames, "spin"), 1) << stacks;
    EXPECT_LT(stacks.share("[truncated]", ""), 0.05) << stacks;
  }
}

TEST_F(Stacks, DeliveringAnExceptionInventsNoCaller) {
  for (const std::string linking : {"-pie", "-static"}) {
    compile("stacks/throws.cpp", program, {linking});
    const FoldedStacks stacks = UserSession({"-g", program}).folded();
    EXPECT_EQ(stacks.samples("main;catcher"), stacks.samples("catcher")) << stacks;
    for (const char* invented : {"middle;catcher", "catcher;_Unwind_RaiseException"}) {
      EXPECT_EQ(stacks.samples(invented), 0) << stacks;
    }
    EXPECT_GT(stacks.share("main;catcher;middle;thrower;__cxa_throw", ""), 0.7) << stacks;
  }
}

#ifdef __x86_64__
TEST_F(Stacks, ACoroutinesStackIsWholeFromItsFirstFunction) {
  build();
  const FoldedStacks stacks = record("coroutine");
  EXPECT_EQ(stacks.share("coroutine;spin", "spin"), 1) << stacks;
  EXPECT_LT(stacks.share("[truncated]", ""), 0.05) << stacks;
}
#endif

TEST_F(Stacks, ARunningProcessIsUnwoundToo) {
  const Process running({compile("named_spin.c", program, {"-DNAME=spin"}), "600"});
  ASSERT_TRUE(running.wait_for_output("ready"));
  const UserSession session({"-g", "--pid", std::to_string(running.pid()), "--duration=0.5"});
  const FoldedStacks stacks = session.folded();
  EXPECT_GT(stacks.samples("spin"), 0) << stacks;
  EXPECT_EQ(stacks.samples("main;spin"), stacks.samples("spin")) << stacks;
  EXPECT_EQ(stacks.samples("program;_start"), stacks.total()) << stacks;
}

TEST_F(Stacks, CodeWithoutUnwindTables) {
  const Words bare = {"-fno-asynchronous-unwind-tables", "-fno-unwind-tables"};
  for (const std::string help : {"-fno-omit-frame-pointer", "-g", "-fomit-frame-pointer"}) {
    build({bare[0], bare[1], help});
    const FoldedStacks stacks = record("recursion", 3);
    expect_whole(stacks, "main;recurse;recurse;recurse;spin");
  }
  expect_whole(record("frame", 64), "main;big_frame;spin");
  expect_whole(record("realigned", 100), "main;realigned;spin");
}

#ifdef __x86_64__
TEST_F(Stacks, ThirtyTwoBitPrograms) {
  const Words command = {"gcc",
                         "-m32",
                         "-O2",
                         "-fno-omit-frame-pointer",
                         "-o",
                         program,
                         source_path("tests/workloads/symbols/chain.c")};
  SKIP_UNLESS_X86();
  SKIP_UNLESS(run(command).status == 0, toolchain, "gcc cannot build 32-bit programs here");
  SKIP_UNLESS(run({program}).status == 0, kernel, "the kernel does not run 32-bit programs");
  const FoldedStacks stacks = UserSession({"-g", program}).folded();
  EXPECT_EQ(stacks.share("main;a;b;spin", "spin"), 1) << stacks;
}

TEST_F(Stacks, AGarbageStackPointerEndsThatStackAlone) {
  const FoldedStacks stacks = UserSession({"-g", compile("stacks/wild_stack.c", program)}).folded();
  EXPECT_GT(stacks.share("program;[truncated];wild;", "wild"), 0.95) << stacks;
}
#endif

TEST_F(Stacks, GoStacksEndWhereTheirGoroutineBegan) {
  SKIP_UNLESS_INSTALLED("go");
  build_go("goroutine.go", program);
  const FoldedStacks stacks = UserSession({"-g", program}).folded();
  EXPECT_GT(stacks.share("runtime.main;main.main;main.outer;main.leaf", "main.leaf"), 0.95)
      << stacks;
  EXPECT_LT(stacks.share("[truncated]", ""), 0.1) << stacks;
}

TEST_F(Stacks, AnInterpretersStacksReachTheEntryPoint) {
  SKIP_UNLESS_INSTALLED("python3");
  const FoldedStacks stacks =
      UserSession(
          {"-g", "--no-python", "python3", "-c",
           "import json, re\nfor i in range(60): json.loads(json.dumps(list(range(20000))))"})
          .folded();
  ASSERT_GT(stacks.total(), 20);
  EXPECT_LT(stacks.share("[truncated]", ""), 0.05) << stacks;
}

}  // namespace
}  // namespace op::test
