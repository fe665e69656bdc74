#include <sched.h>

#include <csignal>

#include "tests/e2e/counting/counting.h"

namespace op::test {
namespace {

constexpr char kCounting[] = "to stop counting";

// Starting a process costs some more.
MATCHER_P(IsFaults, expected, "is a little over " + testing::PrintToString(expected)) {
  return arg >= expected && arg < expected + 900;
}

class Ocount : public testing::Test {
 protected:
  void SetUp() override { SKIP_UNLESS_SAMPLING(); }

  std::string faulter() const { return compile("page_faults.c", dir_ / "faults", {"-pthread"}); }

  // Attaches to a family of tasks, and counts their page faults until they end.
  static nlohmann::json count_family(Process& family, Words arguments) {
    arguments.insert(arguments.end(), {"--format=json", "-e", "PAGE_FAULTS"});
    Process counter(call("ocount", arguments));
    EXPECT_TRUE(counter.wait_for_output(kCounting));
    family.signal(SIGUSR1);
    const Result result = counter.wait();
    EXPECT_EQ(result.status, 0) << result;
    return nlohmann::json::parse(result.out);
  }

  static int second_thread(const Process& process) {
    const Path tasks = fmt::format("/proc/{}/task", process.pid());
    for (const auto& entry : std::filesystem::directory_iterator(tasks)) {
      if (const int id = std::stoi(entry.path().filename()); id != process.pid()) return id;
    }
    return 0;
  }

  static RunOptions on_cpu(int cpu) {
    return {.before_exec = [cpu] {
      cpu_set_t one;
      CPU_ZERO(&one);
      CPU_SET(cpu, &one);
      sched_setaffinity(0, sizeof one, &one);
    }};
  }

  TempDir dir_;
};

TEST_F(Ocount, CountsACommandAndItsChildren) {
  const std::string script = fmt::format("{0} 2000; {0} 3000", faulter());
  EXPECT_THAT(count_in(counted({"-e", "PAGE_FAULTS", "sh", "-c", script})), IsFaults(5000));
}

TEST_F(Ocount, AgreesWithPerfStat) {
  SKIP_UNLESS_INSTALLED("perf");
  const std::string program = faulter();
  for (const std::string event : {"page-faults:u", "minor-faults:u"}) {
    const Result theirs = run({"perf", "stat", "-x,", "-e", event, program, "20000"});
    const auto expected = parse_real(theirs.err.substr(0, theirs.err.find(',')));
    SKIP_UNLESS(expected, toolchain, "perf cannot count here: " + theirs.err);
    EXPECT_NEAR(count_in(counted({"-e", event, program, "20000"})), *expected, 50) << event;
  }
}

TEST_F(Ocount, TheClocksCountTheTimeThatTheWorkloadMeasured) {
  const std::string program = compile("split.c", dir_ / "split");
  run_ok(call("ocount",
              {"--format=json", "-f", dir_ / "out", "-e", "CPU_CLOCK,TASK_CLOCK", program, "0.2"}));
  const auto result = nlohmann::json::parse(read_file(dir_ / "out"));
  // These clocks run on while the host keeps a virtual CPU waiting; the workload's own does not.
  for (const size_t row : {0, 1}) {
    EXPECT_GT(count_in(result, row), 0.19e9);
    EXPECT_LT(count_in(result, row), 1.01 * result["elapsed_ns"].get<double>());
  }
}

TEST_F(Ocount, KernelAndUserAddUp) {
  SKIP_UNLESS_SAMPLING_CPUS();
  const auto result = counted({"-e", "faults:0:1:1,faults:0:1:0,faults:0:0:1", faulter(), "2000"});
  EXPECT_EQ(result["events"][0]["event"], "PAGE_FAULTS:0x0:0:1");
  EXPECT_THAT(count_in(result, 0), IsFaults(2000));
  EXPECT_EQ(count_in(result, 0) + count_in(result, 1), count_in(result, 2));
}

TEST_F(Ocount, AProcessListIncludesThreadsAndChildren) {
  Process family({faulter(), "1000", "family"});
  ASSERT_TRUE(family.wait_for_output("ready"));
  const auto result = count_family(family, {"-p", std::to_string(family.pid())});
  EXPECT_THAT(count_in(result), IsFaults(15000));
  EXPECT_EQ(result["target"], "the specified process(es)");
}

TEST_F(Ocount, AThreadListDoesNot) {
  Process family({faulter(), "1000", "family"});
  ASSERT_TRUE(family.wait_for_output("ready"));
  const int thread = second_thread(family);
  EXPECT_THAT(run(call("ocount", {"-p", std::to_string(thread)})), FailsWith("--thread-list"));
  const auto result =
      count_family(family, {"-t", "-r", fmt::format("{},{}", family.pid(), thread)});
  ASSERT_EQ(result["events"].size(), 2);
  for (const nlohmann::json& row : result["events"]) {
    EXPECT_THAT(row["count"].get<int>(), IsFaults(row["tid"] == thread ? 2000 : 1000));
  }
}

TEST_F(Ocount, SeparatesACommandByCpu) {
  const int cpu = sched_getcpu();
  const auto result = nlohmann::json::parse(run_ok(
      call("ocount", {"--format=json", "-c", "-e", "faults", faulter(), "2000"}), on_cpu(cpu)));
  EXPECT_EQ(result["events"].size(), sysconf(_SC_NPROCESSORS_ONLN));
  for (const nlohmann::json& row : result["events"]) {
    EXPECT_THAT(row["count"].get<int>(), IsFaults(row["cpu"] == cpu ? 2000 : 0));
  }
}

TEST_F(Ocount, CountsACpuListOrTheSystemUntilInterrupted) {
  SKIP_UNLESS_SAMPLING_CPUS();
  const int cpu = sched_getcpu();
  const std::string program = faulter();
  Process one(call("ocount", {"-b", "-c", "-e", "faults", "-C", std::to_string(cpu)}));
  Process all(call("ocount", {"-b", "-e", "faults", "--system-wide"}));
  ASSERT_TRUE(one.wait_for_output(fmt::format("'kill -SIGINT {}' {}", one.pid(), kCounting)));
  ASSERT_TRUE(all.wait_for_output(kCounting));
  run_ok({program, "20000"}, on_cpu(cpu));
  one.signal(SIGINT);
  all.signal(SIGTERM);
  const Words of_one = split(split(one.wait().out, '\n').at(1));
  EXPECT_EQ(of_one.at(0), std::to_string(cpu));
  EXPECT_GE(std::stod(of_one.at(2)), 20000);
  EXPECT_GE(std::stod(split(split(all.wait().out, '\n').at(1)).at(1)), 20000);
  EXPECT_THAT(run(call("ocount", {"-C", "60000"})), FailsWith("CPU 60000 is offline or does not"));
}

TEST_F(Ocount, IntervalsShowTheIncrease) {
  const std::string script = faulter() + " 3000; echo faulted >&2; exec sleep 1000";
  Process counter(
      call("ocount", {"--format=json", "-e", "faults", "-i", "100", "sh", "-c", script}));
  ASSERT_TRUE(counter.wait_for_output("faulted") && counter.wait_for_output("timestamp"));
  counter.signal(SIGTERM);
  const Words lines = split(counter.wait().out, '\n');
  EXPECT_GE(lines.size(), 2);
  double total = 0;
  for (const std::string& line : lines) total += count_in(nlohmann::json::parse(line));
  EXPECT_THAT(total, IsFaults(3000));
}

TEST_F(Ocount, TheLastIntervalEndsTheCommand) {
  EXPECT_THAT(run_ok(call("ocount", {"-b", "-e", "faults", "-i", "100:2", "sleep", "1000"})),
              MatchesRegex("(\ntimestamp,[0-9]+\\.[0-9]\nPAGE_FAULTS,[0-9]+,[^\n]+\n){2}"));
  const Process idle({"sleep", "1000"});
  EXPECT_THAT(run_ok(call("ocount", {"-i", "1000:1", "-p", std::to_string(idle.pid())})),
              ContainsRegex("\n\nCurrent time \\(seconds since epoch\\): [0-9]+\nEvent counts"));
}

TEST_F(Ocount, WritesEclipsesFileAndKeepsItOnFailure) {
  const Words options = {"--output-file=" + dir_ / "out", "--events=PAGE_FAULTS:50000:0:0:1"};
  EXPECT_EQ(run_ok(call("ocount", {options[0], options[1], faulter(), "2000"})), "");
  const std::string text = read_file(dir_ / "out");
  EXPECT_THAT(text, ContainsRegex("^\nEvents were actively counted for .*\\(actual\\) for /.*"
                                  "\tPAGE_FAULTS:0x0:0:1 +2,[0-9]{3} +100.00\n$"));
  EXPECT_THAT(run(call("ocount", {options[0], dir_ / "absent"})), FailsWith("cannot run"));
  EXPECT_EQ(read_file(dir_ / "out"), text);
}

TEST_F(Ocount, RepeatsAndComparesWithABaseline) {
  const std::string program = faulter();
  const std::string before = dir_ / "before.json";
  run_ok(call("ocount", {"--format=json", "-f", before, "-e", "faults", program, "10000"}));
  const auto row = counted({"--repeat=3", "--baseline", before, "-e", "faults", program, "15000"})
                       .at("events")
                       .at(0);
  EXPECT_EQ(row["counts"].size(), 3);
  EXPECT_LT(row["standard_deviation"], 100);
  EXPECT_NEAR(row["change_percent"], 50, 3);
  EXPECT_THAT(run(call("ocount", {"--baseline", program, "true"})), FailsWith("as a baseline"));
}

TEST_F(Ocount, FailsAboveALimit) {
  const std::string program = faulter();
  const std::string before = dir_ / "before.json";
  run_ok(call("ocount",
              {"--format=json", "-f", before, "--repeat=3", "-e", "faults", program, "2000"}));
  const auto judge = [&](Words words) {
    words.insert(words.begin(), {"--baseline", before, "--fail-above=5%", "--repeat=3", "-e"});
    return run(call("ocount", words));
  };
  EXPECT_EQ(judge({"faults", program, "2000"}).status, 0);
  const Result more = judge({"faults", program, "2400"});
  EXPECT_EQ(more.status, 3);
  EXPECT_THAT(more.out, HasSubstr("Baseline"));
  EXPECT_THAT(more.err, HasSubstr("over the limit of 5% and beyond noise"));
  EXPECT_EQ(judge({"faults", "false"}).status, 1);
  EXPECT_EQ(judge({"TASK_CLOCK", "true"}).status, 1);
  EXPECT_THAT(run(call("ocount", {"--fail-above=5%", "true"})), FailsWith("needs --baseline"));
  for (const char* limit : {"0.05", "-1%", "%", "nan%", "5%%"}) {
    EXPECT_THAT(judge({"faults", "--fail-above", limit, "true"}), FailsWith("not a percentage"));
  }
}

TEST_F(Ocount, DetailedDerivesWhatThisMachineCan) {
  const Result result = run(call("ocount", {"--detailed", "-V", "true"}));
  EXPECT_THAT(result.out, AllOf(HasSubstr("\tPAGE_FAULTS "), HasSubstr(" CPUs used\n")));
  EXPECT_THAT(result.err, HasSubstr("TASK_CLOCK: type=1 config=0x1 "));
  EXPECT_EQ(result.out.find("\tCYCLES ") != std::string::npos, kernel_counts_cycles()) << result;
}

TEST_F(Ocount, PassesTheExitStatusOnOnlyIfAsked) {
  const Result plain = run(call("ocount", {"sh", "-c", "exit 3"}));
  EXPECT_EQ(plain.status, 0);
  EXPECT_THAT(plain.err, HasSubstr("app process exited with the following status: 3"));
  EXPECT_THAT(plain.out, HasSubstr("Event counts"));
  EXPECT_EQ(run(call("ocount", {"--exit-status", "sh", "-c", "exit 3"})).status, 3);
  EXPECT_EQ(run(call("ocount", {"--exit-status", "sh", "-c", "kill $$"})).status, 128 + SIGTERM);
}

TEST_F(Ocount, AnInterruptedCommandCleansUpAndIsReported) {
  Process counter(call("ocount", {"--repeat=5", "sh", "-c",
                                  "trap 'echo tidy; exit' INT; echo ready; "
                                  "while :; do sleep 0.05; done"}));
  ASSERT_TRUE(counter.wait_for_output("ready"));
  counter.signal(SIGINT);
  EXPECT_THAT(counter.wait().out, testing::StartsWith("ready\ntidy\n\nEvents were"));
}

TEST_F(Ocount, RefusesWhatDoesNotGoTogether) {
  const std::pair<Words, const char*> cases[] = {
      {{}, "give a command"},
      {{"-s", "true"}, "cannot be combined"},
      {{"-s", "-C", "0"}, "only one of"},
      {{"-t", "true"}, "--separate-thread needs"},
      {{"-t", "-c", "-s"}, "only one of"},
      {{"-p", "x"}, "not a list of numbers"},
      {{"-p", "99999999"}, "there is no process 99999999"},
      {{"-s", "--repeat=2"}, "needs a command"},
      {{"--repeat=0", "true"}, "not a positive number"},
      {{"-i", "100", "--repeat=2", "true"}, "cannot be combined"},
      {{"--format=xml", "true"}, "text, brief or json"},
      {{"-f", dir_ / "no/such", "true"}, "cannot write"},
      {{"-e", "PAGE_FALTS", "true"}, "Did you mean PAGE_FAULTS?"},
  };
  for (const auto& [arguments, message] : cases) {
    EXPECT_THAT(run(call("ocount", arguments)), FailsWith(message));
  }
}

}  // namespace
}  // namespace op::test
