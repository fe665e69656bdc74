#include <fmt/core.h>

#include <csignal>

#include "tests/e2e/calls/counted_run.h"
#include "tests/support/go_programs.h"

namespace op::test {
namespace {

class Calls : public CountedRun, public testing::WithParamInterface<bool> {
 protected:
  bool is_root() const override { return GetParam(); }

  static Words attach(const Process& workload, Words arguments = {}) {
    EXPECT_TRUE(workload.wait_for_output("ready"));
    arguments.insert(arguments.end(), {"--calls=fib", "--pid=" + std::to_string(workload.pid())});
    return operf(arguments);
  }

  // "CALLER>CALLEE", from the callers in gprof's call graph.
  Tallies gprof_arcs(const std::string& program) const {
    Tallies tallies;
    Tallies callers;
    for (const std::string& line : split(run_ok({"gprof", "-bq", program}, as_user()), '\n')) {
      if (line.starts_with('\f')) break;
      if (line.starts_with("---")) callers.clear();
      Words words = words_of(line);
      if (!line.ends_with(']') || line.find("as a whole") != std::string::npos) continue;
      words.resize(words.size() - (line.find("<cycle") != std::string::npos ? 3 : 1));
      if (!line.starts_with('[')) {
        callers[words.back()] = std::stoull(words[words.size() - 2]);
        continue;
      }
      for (const auto& [caller, count] : callers) tallies[caller + ">" + words.back()] = count;
    }
    return tallies;
  }
};

INSTANTIATE_TEST_SUITE_P(As, Calls, testing::Bool(),
                         [](const auto& run) { return run.param ? "Root" : "User"; });

TEST_P(Calls, FibIsCalledAsOftenAsArithmeticSays) {
  record({"--calls=fib", build("fib.c")});
  EXPECT_EQ(calls()["fib"], kFibCalls);
  EXPECT_EQ(arcs(), (Tallies{{"main>fib", 1}, {"fib>fib", kFibCalls - 1}}));
  const std::string tree = report("opreport", {"--tree", "event:CALLS"}).out;
  EXPECT_THAT(tree, HasSubstr("total calls"));
  EXPECT_THAT(tree, Not(HasSubstr("\n0 ")));
}

TEST_P(Calls, ThreadsForksAndNewProgramsAreCounted) {
  record({"--calls=program:fib", "sh", "-c", build("fib.c") + " family; true"});
  EXPECT_EQ(calls()["fib"], 5 * kFibCalls);
}

TEST_P(Calls, CountingGoesOnAfterTheMainThreadHasEnded) {
  const std::string program = build("fib.c");
  for (const char* ending : {"leaderless", "exec"}) {
    record({"--calls=program:fib", program, ending});
    EXPECT_EQ(calls()["fib"], kFibCalls) << ending;
  }
}

TEST_P(Calls, AStaticProgramIsCounted) {
  record({"--calls=fib", build("fib.c", {"-O0", "-static-pie"})});
  EXPECT_EQ(calls()["fib"], kFibCalls);
}

TEST_P(Calls, ARunningProcessIsCounted) {
  Process workload({build("fib.c"), "wait-family"}, as_user());
  SKIP_UNLESS(
      is_root() || try_read_file("/proc/sys/kernel/yama/ptrace_scope").value_or("0")[0] == '0',
      kernel, "kernel.yama.ptrace_scope keeps a user from tracing a running process");
  Process recorder(attach(workload), as_user());
  ASSERT_TRUE(recorder.wait_for_output("to stop profiling"));
  workload.signal(SIGUSR1);
  EXPECT_EQ(workload.wait().status, 0);
  EXPECT_EQ(recorder.wait().status, 0);
  EXPECT_EQ(calls()["fib"], 5 * kFibCalls);
}

TEST_P(Calls, ALibraryThatIsLoadedLaterIsCountedFromItsConstructorOn) {
  const std::string library = build("plugin.c", {"-O0", "-shared", "-fPIC"}, "libplug.so.1");
  const std::string host = build("plugin.c", {"-O0", "-DHOST"});
  for (const char* option : {"--calls=plugged", "--calls=libplug:plug*"}) {
    EXPECT_THAT(record({option, host, library}).err, Not(HasSubstr("missing")));
    EXPECT_EQ(arcs(), (Tallies{{"on_load>plugged", 2}, {"main>plugged", 200}}));
  }
}

TEST_P(Calls, CallsAndArcsAreThoseOfGprof) {
  SKIP_UNLESS_INSTALLED("gprof");
  const std::string instrumented = build("counted.c", {"-O0", "-pg"}, "instrumented");
  run_ok({instrumented}, as_user());
  const Tallies truth = gprof_arcs(instrumented);
  ASSERT_EQ(truth.size(), 7);

  const std::string program = build("counted.c");
  // A small copy of each stack lets the rings hold every call, however late they are read.
  for (Words arguments : {Words(), Words{"--callgraph", "--stack-size=256"}}) {
    arguments.insert(arguments.end(), {"--calls=program:is_*,collatz,classify", program});
    record(arguments);
    EXPECT_EQ(arcs(), truth);
    report("opgprof", {program});
    EXPECT_EQ(gprof_arcs(program), truth);
  }
}

TEST_P(Calls, WholeStacksLeadToTheCall) {
  const std::string program = build("counted.c");
  for (const char* stacks : {"--callgraph", "--unwind=fp"}) {
    record({stacks, "--calls=classify", program});
    EXPECT_THAT(
        report("opreport", {"--format=folded", "event:CALLS"}).out,
        testing::ContainsRegex("(__libc_start_call_main|fn_0x[0-9a-f]+);main;classify 30\n"));
  }
}

TEST_P(Calls, CallgrindHasTheCallsOnItsArcs) {
  SKIP_UNLESS_INSTALLED("callgrind_annotate");
  record({"--calls=fib", build("fib.c")});
  report("opreport", {"-o", "out.callgrind"});
  const std::string tree =
      run_ok({"callgrind_annotate", "--tree=caller", "--auto=no", "out.callgrind"}, as_user());
  EXPECT_THAT(tree, HasSubstr(":fib (21,890x)"));
  EXPECT_THAT(tree, HasSubstr(":main (1x)"));
}

TEST_P(Calls, TheTotalStaysExactWhenRecordsAreLost) {
  Process workload({build("fib.c"), "wait-twice"}, as_user());
  Process recorder(attach(workload, {"--callgraph", "--buffer-size=128K"}), as_user());
  ASSERT_TRUE(recorder.wait_for_output("to stop profiling"));
  recorder.signal(SIGSTOP);
  const std::string status = fmt::format("/proc/{}/status", recorder.pid());
  ASSERT_TRUE(eventually([&] { return read_file(status).find("T (stop") != std::string::npos; }));
  workload.signal(SIGUSR1);
  ASSERT_TRUE(workload.wait_for_output("called"));
  recorder.signal(SIGCONT);
  recorder.signal(SIGINT);
  ASSERT_EQ(recorder.wait().status, 0);

  EXPECT_EQ(calls()["fib"], kFibCalls);
  Tallies callers = arcs();
  EXPECT_GT(callers["[truncated]>fib"], 20'000);
  EXPECT_EQ(callers["[truncated]>fib"] + callers["fib>fib"] + callers["main>fib"], kFibCalls);
  EXPECT_THAT(report("opreport", {"-c"}).err, HasSubstr("the callers are partial"));
}

TEST_P(Calls, ExceptionsAndLongJumpsWork) {
  const Result result = record({"--calls=shapes::throws(int, long),shapes::jumps,shapes::some*",
                                build("shapes.cpp", {"-O2"})});
  EXPECT_EQ(result.out, "caught 50\n");
  EXPECT_EQ(calls(), (Tallies{{"_ZN6shapes6throwsEil", 200},
                              {"_ZN6shapes5jumpsEv", 50},
                              {"_ZN6shapes17sometimes_inlinedEi", 50}}));
  EXPECT_THAT(result.err, HasSubstr("Inlined at some call sites, where the calls are not counted: "
                                    "shapes::sometimes_inlined(int) in program"));
  EXPECT_THAT(report("opreport", {"-l", "--inline", "event:CALLS"}).out,
              testing::AllOf(HasSubstr("sometimes_inlined"), Not(HasSubstr("at_entry"))));
}

TEST_P(Calls, GrowingAGoStackIsNoCall) {
  SKIP_UNLESS_INSTALLED("go");
  const Result result = record({"--calls=main.descend", build_go("growing.go", dir_ / "growing")});
  EXPECT_EQ(result.out, "16008000\n");
  EXPECT_EQ(calls()["main.descend"], 8 * 2001);
  EXPECT_THAT(result.err, Not(HasSubstr("loop")));
}

// It has neither Go's note nor a section named .gopclntab.
TEST_P(Calls, APositionIndependentGoProgramWithoutABuildIdIsStillGo) {
  SKIP_UNLESS_INSTALLED("go");
  record({"--calls=main.descend",
          build_go("growing.go", dir_ / "growing", {"-buildmode=pie", "-ldflags=-buildid="})});
  EXPECT_EQ(calls()["main.descend"], 8 * 2001);
}

TEST_P(Calls, IgnoredSignalsAndJobControlWorkAsEver) {
  SKIP_UNLESS_X86();
  record({"--exit-status", "--calls=fib", build("fib.c"), "signals"});
  EXPECT_EQ(calls(), (Tallies{{"fib", 0}}));
}

TEST_P(Calls, OthersSeeNoProbeAndNoneOutlivesTheRecorder) {
  const std::string program = build("fib.c");
  Process bystander({program, "wait"}, as_user());
  ASSERT_TRUE(bystander.wait_for_output("ready"));
  Process workload({program, "wait"}, as_user());
  Process recorder(attach(workload), as_user());
  ASSERT_TRUE(recorder.wait_for_output("to stop profiling"));
  bystander.signal(SIGUSR1);
  EXPECT_EQ(bystander.wait().out, "ready\ntraps: 0\n");
  EXPECT_EQ(run({program}, as_user()).out, "traps: 0\n");
  // Which shows that the workload would notice.
  EXPECT_EQ(record({"-d", "other", "--calls=fib", program}).out,
            is_root() ? "traps: 1\n" : "traps: 0\n");

  recorder.signal(SIGKILL);
  recorder.wait();
  EXPECT_THAT(read_file(fmt::format("/proc/{}/status", workload.pid())),
              HasSubstr("TracerPid:\t0\n"));
  workload.signal(SIGUSR1);
  const Result result = workload.wait();
  EXPECT_EQ(result.status, 0);
  EXPECT_EQ(result.out, "ready\ntraps: 0\n");
}

TEST_P(Calls, TimePerCallIsTheFunctionsOwnAndNotItsProbes) {
  const std::string program = build("shapes.cpp", {"-O2"});
  for (const char* clock : {"--events=CPU_CLOCK", "--wall"}) {
    SCOPED_TRACE(clock);
    const double own_ns =
        1e9 *
        std::stod(record({clock, "--calls=shapes::quick,shapes::slow", program, "timed"}).out);
    const std::string table = report("opreport", {"-l"}).out;
    EXPECT_THAT(table, HasSubstr("Probes took "));
    EXPECT_THAT(table, Not(HasSubstr("anon (tgid")));  // the page where the kernel steps a copy
    std::map<std::string, Words> rows;
    for (const std::string& line : split(table, '\n')) rows[words_of(line).back()] = words_of(line);
    ASSERT_EQ(rows["shapes::slow()"].at(0), "300") << table;
    ASSERT_EQ(rows["shapes::quick()"].at(0), "30000") << table;
    EXPECT_LT(std::stod(rows["shapes::quick()"].at(2)), std::stod(rows["[probes]"].at(2)) / 4)
        << table;

    // Rows without calls follow in the order of their time.
    std::vector<double> uncounted;
    for (const std::string& line : split(table, '\n')) {
      if (line.starts_with("0 ")) uncounted.push_back(std::stod(words_of(line).at(3)));
    }
    EXPECT_TRUE(std::ranges::is_sorted(uncounted, std::greater())) << table;

    const std::string each = rows["shapes::slow()"].at(4);
    const double each_ns = std::stod(each) * (each.ends_with("ms") ? 1e6 : 1e3);
    EXPECT_GT(each_ns, 0.6 * own_ns) << table;
    // Wall-clock time has no upper bound on a busy machine.
    if (clock != std::string("--wall")) {
      EXPECT_LT(each_ns, 1.5 * own_ns) << table;
    }
  }
}

class CallsAsUser : public CountedRun {
 protected:
  bool is_root() const override { return false; }

  // The command must not have started.
  std::string refusal(const Words& arguments) const {
    const Result result = run(operf(arguments), as_user());
    EXPECT_EQ(result.status, 1) << result;
    EXPECT_EQ(result.out, "");
    return result.err;
  }
};

TEST_F(CallsAsUser, WhatCannotBeHadIsRefusedBeforeTheCommandStarts) {
  const std::string program = build("counted.c");
  EXPECT_THAT(refusal({"--calls=libc:str*", program}),
              testing::ContainsRegex(fmt::format(
                  "[0-9]+ functions match, but the CPU has only {} breakpoints.*needs root",
                  breakpoints_of_cpu())));
  EXPECT_THAT(refusal({"--count-lines=main", program}), HasSubstr("--count-lines needs root"));
  EXPECT_THAT(refusal({"--calls=colatz", program}), HasSubstr("Did you mean collatz"));
  EXPECT_THAT(refusal({"--calls=libnone:f", program}), HasSubstr("is named 'libnone'"));
  EXPECT_THAT(refusal({"--calls=libc:", program}), HasSubstr("nor LIBRARY:FUNCTION"));
  EXPECT_THAT(refusal({"--calls=main", "--system-wide"}), HasSubstr("need a command or --pid"));
  EXPECT_THAT(refusal({"--calls=*always_inlined*", build("shapes.cpp", {"-O2"})}),
              HasSubstr("was inlined"));
}

TEST_F(CallsAsUser, AFunctionThatNeverTurnsUpIsAnErrorAtTheEnd) {
  const Result result =
      run(operf({"--calls=colatz", "sh", "-c", build("counted.c") + "; true"}), as_user());
  EXPECT_EQ(result.status, 1);
  EXPECT_THAT(result.err, testing::ContainsRegex("no function matches 'colatz'.*collatz"));
}

TEST_F(CallsAsUser, EveryBreakpointCountsThoughOneFunctionIsInALibrary) {
  record({"--calls=is_odd,collatz,classify,libc:printf", build("counted.c")});
  Tallies counted = arcs();
  EXPECT_EQ(counted["main>collatz"], 30);
  EXPECT_EQ(counted["main>printf"], 1);
}

}  // namespace
}  // namespace op::test
