// What must hold on every version of CPython.
#include <fmt/core.h>

#include "tests/e2e/python/python_session.h"

namespace op::test {
namespace {

class EveryPython : public PythonSession, public testing::WithParamInterface<std::string> {
 protected:
  std::string python() const override { return GetParam(); }
};

TEST_P(EveryPython, SharesAreThoseOfTheFunctionsOwnClocks) {
  occupy_every_cpu();
  for (const char* microseconds : {"100", "3000"}) {
    const Result clocks = record({"--frequency=4000"}, {"shares", "2", microseconds});
    const double heavy = samples_of("heavy");
    const double both = heavy + samples_of("light");
    const double heavy_ns = own_clock(clocks, "heavy");
    EXPECT_NEAR(heavy / both, heavy_ns / (heavy_ns + own_clock(clocks, "light")), 0.03)
        << microseconds << report({"-l"});
    EXPECT_GT(both, 0.8 * share_read_in_time() * static_cast<double>(ledger().received))
        << report({"-l"});
    EXPECT_GT(share_read_in_time(), 0.5);
  }
}

TEST_P(EveryPython, RootReadsNearlyEverySampleThoughEveryCpuIsBusy) {
  SKIP_UNLESS(geteuid() == 0, root, "only root has real-time threads");
  SKIP_UNLESS(run({"chrt", "--fifo", "1", "true"}).status == 0, kernel,
              "real-time threads are refused here");
  occupy_every_cpu();
  record_with({"-g", "--frequency=4000", python()}, {"shares", "0.5", "100"}, false);
  EXPECT_GT(share_read_in_time(), 0.9) << report({"--stats"});
}

TEST_P(EveryPython, EachFunctionIsPairedWithTheCodeThatItCalls) {
  occupy_every_cpu();
  record({"-g", "--frequency=2000"}, {"pairs", "0.6"});
  const FoldedStacks stacks = folded();
  EXPECT_GT(share_read_in_time(), 0.5);
  for (const auto& [native, right, wrong] :
       {std::tuple("memmem", "calls_memmem", "calls_zlib"),
        std::tuple("adler32_z", "calls_zlib", "calls_memmem")}) {
    EXPECT_GT(share_under(stacks, right, native), 0.8 * share_read_in_time()) << native << stacks;
    EXPECT_LT(share_under(stacks, wrong, native), 0.01) << native << stacks;
  }
}

TEST_P(EveryPython, WorkBeforeASleepIsNotTheSleepers) {
  occupy_every_cpu();
  const Result clocks = record({"--frequency=4000"}, {"naps", "0.4"});
  const double works = samples_of("works");
  EXPECT_GT(works * 250'000, 0.6 * own_clock(clocks, "works")) << report({"-l"});
  // It does run a few instructions of its own.
  EXPECT_LT(samples_of("sleeps"), 0.05 * works) << report({"-l"});
}

TEST_P(EveryPython, AMethodHasItsClassAndItsHottestLine) {
  record({"-g"}, {"lines", "0.3"});
  const FoldedStacks stacks = folded();
  EXPECT_GE(stacks.share("<module>;lines;Outer.Größe.method", "Outer.Größe.method"), 0.99)
      << stacks;
  EXPECT_THAT(report({"-s", "-i", "Outer.*"}, "opannotate").out,
              ContainsRegex("(9[0-9]\\.[0-9]+|100\\.000) : +total \\+= pow[^\n]*the hottest line"));
}

TEST_P(EveryPython, FramesKeepTheirOrderAcrossACallbackFromC) {
  record({"-g"}, {"callback", "0.3"});
  const FoldedStacks stacks = folded();
  EXPECT_GE(share_under(stacks, "qsort_r", "compare"), 0.99) << stacks;
  const double under_callback = share_under(stacks, "callback", "qsort_r");
  EXPECT_EQ(under_callback, share_under(stacks, "<module>", "qsort_r")) << stacks;
  EXPECT_GT(under_callback, 0.8 * share_read_in_time()) << stacks;
  EXPECT_EQ(share_under(stacks, "compare", "qsort_r"), 0) << stacks;
  EXPECT_EQ(share_under(stacks, "qsort_r", "callback"), 0) << stacks;
}

TEST_P(EveryPython, ThreadsWorkersGeneratorsAndTasksHaveTheirOwnStacks) {
  record({"-g"}, {"workers", "0.15"});
  const FoldedStacks stacks = folded();
  for (const char* frames : {"Thread.run;in_thread;busy;spin", "BaseProcess.run;in_fork;busy;spin",
                             "BaseProcess.run;in_spawn;busy;spin",
                             "<module>;workers;in_generator;spin", "in_task;spin"}) {
    EXPECT_GT(stacks.samples(frames), 30) << frames << stacks;
  }
  EXPECT_GE(share_under(stacks, "BaseEventLoop.run_forever", "in_task"), 0.99) << stacks;
  EXPECT_EQ(share_under(stacks, "workers", "in_thread"), 0) << stacks;
}

TEST_P(EveryPython, AFunctionThatIsFreedLeavesItsNameToNoOther) {
  record({"-g", "--frequency=2000"}, {"fleeting", "0.3"});
  const FoldedStacks stacks = folded();
  EXPECT_THAT(stacks.report().out, ContainsRegex("made_[0-9]+_e;for_even"));
  EXPECT_THAT(stacks.report().out, ContainsRegex("made_[0-9]+_o;for_odd"));
  EXPECT_THAT(stacks.report().out, Not(ContainsRegex("_e;for_odd|_o;for_even")));
}

TEST_P(EveryPython, DeepStacksReachTheTopLevel) {
  record({"-g"}, {"deep", "0.2", "200"});
  const FoldedStacks stacks = folded();
  std::string frames = "<module>;deep";
  for (int depth = 0; depth <= 200; ++depth) frames += ";descend";
  EXPECT_GE(stacks.share(frames + ";busy", "busy"), 0.99) << stacks;
}

// Versions before 3.12 pass the option over.
TEST_P(EveryPython, TrampolinesForPerfCutNoStack) {
  for (const char* view : {"--python", "--no-python"}) {
    const Result result =
        record_with({"-g", view, "sh", "-c", R"(echo $$; exec "$@")", "sh", python(), "-X", "perf"},
                    {"lines", "0.3"});
    const FoldedStacks stacks = folded();
    std::filesystem::remove(fmt::format("/tmp/perf-{}.map", trim(result.out)));
    // Imports may nest deeper than the copy of the stack.
    Ledger::Counters cuts = ledger().cut_stacks;
    cuts.erase(cut::kCopyTooShort);
    EXPECT_LT(Ledger{.cut_stacks = cuts}.total_cut_stacks(), stacks.total() / 50) << view << stacks;
    if (view != std::string_view("--python")) continue;
    EXPECT_GE(stacks.share("<module>;lines;Outer.Größe.method", "Outer.Größe.method"), 0.99)
        << stacks;
  }
}

TEST_P(EveryPython, WaitingForTheGilIsAWaitOfItsOwn) {
  record({"--wall"}, {"waits", "0.3"});
  const FoldedStacks for_gil = folded({"wait:gil"});
  EXPECT_GT(for_gil.share("contends;busy", ""), 0.5) << for_gil;
  const FoldedStacks asleep = folded({"wait:sleep"});
  EXPECT_GT(asleep.share("Thread.run;dozes", ""), 0.9) << asleep;
}

TEST_P(EveryPython, AllocationsAreTheirFunctions) {
  record({"--heap"}, {"allocates"});
  const FoldedStacks stacks = folded({"event:ALLOCATED_BYTES"});
  EXPECT_NEAR(stacks.samples("<module>;allocates;takes_much"), 300 << 20, 30 << 20) << stacks;
  EXPECT_NEAR(stacks.samples("<module>;allocates;takes_little"), 100 << 20, 20 << 20) << stacks;
}

INSTANTIATE_TEST_SUITE_P(Python, EveryPython, testing::ValuesIn(pythons()));

}  // namespace
}  // namespace op::test
