#include <sched.h>
#include <sys/stat.h>

#include "libop/base/clock.h"
#include "tests/e2e/operf/recording.h"

namespace op::test {
namespace {

using Control = OperfTest;
using Limits = OperfTest;

uint64_t bytes_under(const Path& directory) {
  uint64_t bytes = 0;
  for (const auto& entry : std::filesystem::recursive_directory_iterator(directory)) {
    if (entry.is_regular_file()) bytes += entry.file_size();
  }
  return bytes;
}

TEST_F(Control, AFailingCommandKeepsItsProfile) {
  const std::string spin = spinner("program", "hot") + " 0.05; ";
  const std::vector<std::tuple<std::string, int, std::string>> endings{
      {"exit 3", 3, "profiled app exited with the following status: 3"},
      {"ulimit -c 0; kill -ABRT $$", 128 + SIGABRT, "killed by signal 6"},
      {"kill -KILL $$", 128 + SIGKILL, "killed by signal 9"}};
  for (const auto& [ending, status, message] : endings) {
    const Result result = run(operf({"sh", "-c", spin + ending}));
    EXPECT_EQ(result.status, 0) << result;
    EXPECT_THAT(result.err, testing::AllOf(HasSubstr("operf: Profiler started\n"),
                                           HasSubstr(message), HasSubstr("\n\nProfiling done.\n")));
    EXPECT_GT(samples_in("program"), 0);
    EXPECT_EQ(run(operf({"--exit-status", "sh", "-c", ending})).status, status);
  }
}

TEST_F(Control, ASignalEndsTheCommandAndKeepsTheProfile) {
  const std::string program = lifecycles();
  for (const auto& [signal, to_group] :
       {std::pair(SIGINT, true), {SIGINT, false}, {SIGTERM, false}}) {
    Process recorder(operf({program, "lingers"}));
    ASSERT_TRUE(recorder.wait_for_output("ready\n"));
    const pid_t group = recorder.pid();
    kill(to_group ? -group : group, signal);
    EXPECT_EQ(recorder.wait().status, 0);
    EXPECT_NE(kill(-group, 0), 0) << "a child remains";
    EXPECT_GT(samples_in("lifecycles"), 0);
    EXPECT_TRUE(session().info.runs.at(0).finished);
  }
}

TEST_F(Control, ACommandMayCleanUpAfterTheFirstSignalButNotTheSecond) {
  Process recorder(operf({"--exit-status", "sh", "-c",
                          "trap 'echo cleaning' TERM; echo ready; while :; do sleep 0.01; done"}));
  ASSERT_TRUE(recorder.wait_for_output("ready\n"));
  recorder.signal(SIGTERM);
  ASSERT_TRUE(recorder.wait_for_output("cleaning\n"));
  usleep(300'000);  // or the two would be taken for one
  recorder.signal(SIGTERM);
  EXPECT_EQ(recorder.wait().status, 128 + SIGKILL);
}

TEST_F(Control, BadInputLeavesTheEarlierSessionAndRunsNothing) {
  run_ok(operf({"true"}));
  const uint64_t start_ns = session().info.runs.at(0).start_ns;
  write_file(dir_ / "script", "#!/no/such/shell\n", 0755);
  const std::vector<std::pair<Words, std::string>> cases{
      {{}, "nothing to profile"},
      {{"no-such-command"}, "command not found"},
      {{"./script"}, "interpreter"},
      {{"--pid=2147483647"}, "no process 2147483647"},
      {{"--pid=1", "touch", "ran"}, "only one of"},
      {{"-e", "CPU_CLOK", "touch", "ran"}, "CPU_CLOCK"},
      {{"-e", "CPU_CLOCK:100", "touch", "ran"}, "10000"},
      {{"--frequency=5000000", "touch", "ran"}, "swamp"},
      {{"--duration=soon", "touch", "ran"}, "number of seconds"},
      {{"--stack-size=1M", "touch", "ran"}, "65536"},
      {{"--unwind=lbr", "touch", "ran"}, "neither dwarf nor fp"},
      {{"--vmlinux=script", "touch", "ran"}, "vmlinux"},
      {{"--session-dir=script/data", "touch", "ran"}, "script: Not a directory"}};
  for (const auto& [arguments, message] : cases) {
    Process recorder(operf(arguments), {.directory = dir_.path()});
    const pid_t group = recorder.pid();
    const Result result = recorder.wait();
    EXPECT_EQ(result.status, 1) << result;
    EXPECT_THAT(result.out + result.err, HasSubstr(message));
    EXPECT_NE(kill(-group, 0), 0) << "a child remains after " << message;
    EXPECT_FALSE(std::filesystem::exists(dir_ / "ran")) << message;
    EXPECT_EQ(session().info.runs.at(0).start_ns, start_ns) << message;
  }
}

TEST_F(Control, AHardwareEventIsRefusedWhereThereIsNone) {
  SKIP_UNLESS(!kernel_counts_cycles(), no_pmu, "this machine has a PMU");
  run_ok(operf({"true"}));
  EXPECT_EQ(session().info.metrics.at(0).name, "CPU_CLOCK");
  const Result result = run(operf({"-e", "INSTRUCTIONS", "true"}));
  EXPECT_EQ(result.status, 1);
  EXPECT_THAT(result.err, HasSubstr("CPU_CLOCK"));
  EXPECT_THAT(run(operf({"--precise", "true"})).err, HasSubstr("no precise mode"));
}

TEST_F(Control, ARefusedPermissionNamesTheSettingOrTheOwner) {
  SKIP_UNLESS_SAMPLING(true);
  SKIP_UNLESS(std::stoi(read_file("/proc/sys/kernel/perf_event_paranoid")) > 0, kernel,
              "anyone may profile everything here");
  const Result system = run(operf({"--system-wide"}), {.unprivileged = true});
  EXPECT_EQ(system.status, 1);
  EXPECT_THAT(system.err, HasSubstr("kernel.perf_event_paranoid=0"));

  SKIP_UNLESS_ROOT();
  const Process roots({"sleep", "600"});
  EXPECT_THAT(run(operf({pid_option(roots)}), {.unprivileged = true}).err,
              HasSubstr("another user"));
}

TEST_F(Control, AnUnwritableDirectoryIsRefused) {
  SKIP_UNLESS_SAMPLING(true);
  std::filesystem::create_directory(dir_ / "data");
  chmod((dir_ / "data").c_str(), 0555);
  const Result result = run(operf({"true"}), {.unprivileged = true});
  EXPECT_EQ(result.status, 1);
  EXPECT_THAT(result.err, HasSubstr("Permission denied"));
}

TEST_F(Control, ASessionThatCannotBeWrittenIsRefusedBeforeTheCommandRuns) {
  SKIP_UNLESS_SAMPLING(true);
  const RunOptions as_user{.unprivileged = true};
  run_ok(operf({"true"}), as_user);
  run_ok(operf({"true"}), as_user);
  const auto expect_refusal = [&](const std::string& option, const std::string& message) {
    const Result result = run(operf({option, "true"}), as_user);
    EXPECT_EQ(result.status, 1) << result;
    EXPECT_THAT(result.err,
                testing::AllOf(HasSubstr(message), testing::Not(HasSubstr("Profiler started"))));
  };
  for (const auto& [name, option] : {std::pair("samples", "-t"),
                                     {"samples/previous", "-t"},
                                     {"samples/operf.log", "-t"},
                                     {"samples/current", "--append"}}) {
    const Path path = dir_.path() / "data" / name;
    chmod(path.c_str(), 0555);
    expect_refusal(option, path);
    chmod(path.c_str(), 0755);
    EXPECT_EQ(session().info.runs.size(), 1);
    EXPECT_EQ(session("previous").info.runs.size(), 1);
  }
  std::filesystem::resize_file(dir_ / "data/samples/current/manifest", 9);
  expect_refusal("--append", "damaged");
}

TEST_F(Control, ACommandThatDeletesTheSessionIsStillProfiled) {
  const std::string script = "until rm -rf data; do :; done; " + spinner("program", "hot") + " 0.1";
  run_ok(operf({"--exit-status", "-e", "CPU_CLOCK:250000", "sh", "-c", script}),
         {.directory = dir_.path()});
  EXPECT_THAT(samples_in("program"), IsAbout(400));
}

TEST_F(Control, AClosedStandardErrorCostsNoSamplesAndStaysClosed) {
  const std::string script = spinner("program", "hot") + " 0.1 && ! test -e /proc/self/fd/2";
  run_ok(operf({"--exit-status", "sh", "-c", script}),
         {.before_exec = [] { close(STDERR_FILENO); }});
  EXPECT_GT(samples_in("program"), 0);
}

TEST_F(Control, ACommandThatTheKernelShieldsSaysSo) {
  SKIP_UNLESS_SAMPLING(true);
  SKIP_UNLESS(read_file("/proc/sys/fs/suid_dumpable") != "1\n", kernel, "nothing is shielded here");
  const std::string program = spinner("program", "hot");
  chmod(program.c_str(), 0111);
  EXPECT_THAT(run(operf({program, "0.05"}), {.unprivileged = true}).err,
              HasSubstr("cannot be read"));
}

TEST_F(Control, ACpuThatComesOnlineIsNotPassedOverInSilence) {
  SKIP_UNLESS_INSTALLED("unshare");
  // The list of CPUs is replaced for these commands alone.
  write_file(dir_ / "online", std::to_string(sched_getcpu()));
  Words command{"unshare",
                "-Urm",
                "sh",
                "-c",
                "mount --bind online /sys/devices/system/cpu/online && exec \"$@\"",
                "sh"};
  const RunOptions here{.directory = dir_.path()};
  SKIP_UNLESS(run(command, here).status == 0, namespaces, "this user cannot make namespaces");
  for (const std::string& word : operf({"sh", "-c", "printf ,999 >>online; exec sleep 600"}))
    command.push_back(word);
  Process recorder(command, here);
  ASSERT_TRUE(recorder.wait_for_output("CPU 999 has come online"));
  recorder.signal(SIGTERM);
  recorder.wait();
  EXPECT_THAT(format_ledger(session().info.ledger()), HasSubstr("came online: 1"));
}

TEST_F(Control, ASecondOperfOnTheSessionIsRefused) {
  Process first(operf({"sh", "-c", "echo ready; exec sleep 600"}));
  ASSERT_TRUE(first.wait_for_output("ready\n"));
  const Result second = run(operf({"true"}));
  EXPECT_EQ(second.status, 1);
  EXPECT_THAT(second.err, HasSubstr(std::to_string(first.pid())));
}

TEST_F(Control, AUserCanRecordAgainAfterRootHasInTheirDirectory) {
  SKIP_UNLESS_ROOT();
  SKIP_UNLESS_SAMPLING(true);
  run_ok({"mkdir", dir_ / "home"}, {.unprivileged = true});
  const Words record{tool("operf"), spinner("program", "hot"), "0.05"};
  const RunOptions as_user{.directory = dir_ / "home", .unprivileged = true};
  run_ok(record, {.directory = dir_ / "home"});
  EXPECT_THAT(run_ok({tool("opreport"), "-l"}, as_user), HasSubstr("hot"));
  run_ok(record, as_user);
  run_ok(record, as_user);
}

TEST_F(Control, AppendAddsARunAndOtherwiseTheLastBecomesPrevious) {
  run_ok(operf({"--separate-thread", "--lazy-conversion", "true"}));
  run_ok(operf({"--append", "--separate-cpu", "false"}));
  EXPECT_THAT(run(operf({"--verbose=all", "--frequency=500", "-e", "cpu_clock", "true"})).err,
              HasSubstr("CPU_CLOCK, every 2000000 nanoseconds"));
  const SessionInfo previous = session("previous").info;
  ASSERT_EQ(previous.runs.size(), 2);
  EXPECT_EQ(previous.runs[1].target, "false");
  EXPECT_TRUE(previous.separation.contains("tid") && previous.separation.contains("cpu"));
  EXPECT_EQ(session().info.runs.size(), 1);
}

TEST_F(Control, DelayAndDurationBoundTheSamplesAndEndTheCommand) {
  const std::string program = spinner("program", "hot");
  const uint64_t before_ns = wall_clock_ns();
  const Result result =
      run(operf({"--exit-status", "--delay=0.3", "--duration=0.3", program, "600"}));
  EXPECT_EQ(result.status, 0) << result;
  EXPECT_GT(samples_in("program"), 0);
  for (const Count& count : session().profile.counts) {
    ASSERT_GT(count.begin_ns + count.span_ns, before_ns + 300 * kMillisecondNs);
  }
}

TEST_F(Control, AnEmptyProfileSaysWhy) {
  EXPECT_THAT(run(operf({"-e", "CPU_CLOCK:1000000000", "true"})).err, HasSubstr("too short"));
}

TEST_F(Limits, TheDescriptorLimitIsRaisedOrNamed) {
  rlimit ours{};
  getrlimit(RLIMIT_NOFILE, &ours);
  const RunOptions low_soft_limit{.before_exec = limit(RLIMIT_NOFILE, 256, ours.rlim_max)};
  EXPECT_EQ(run_ok(operf({"sh", "-c", "ulimit -n"}), low_soft_limit), "256\n");

  Process crowd({lifecycles(), "crowd"});
  ASSERT_TRUE(crowd.wait_for_output("ready"));
  const Words attach = operf({pid_option(crowd), "--duration=0.01"});
  const Result refused = run(attach, {.before_exec = limit(RLIMIT_NOFILE, 256, 256)});
  EXPECT_EQ(refused.status, 1);
  EXPECT_THAT(refused.err,
              testing::ContainsRegex("needs [0-9]{3,} open files.* is 256.*ulimit -n"));
  SKIP_UNLESS(ours.rlim_max >= 1300 * static_cast<rlim_t>(sysconf(_SC_NPROCESSORS_ONLN)), kernel,
              "the hard limit is too low for 600 threads");
  EXPECT_EQ(run(attach, low_soft_limit).status, 0);
}

TEST_F(Limits, AReportOnMoreBinariesThanDescriptorsNamesThemAllOrSaysWhyNot) {
  spinner("program", "hot");
  run_ok(operf({"sh", "-c", "for i in $(seq 20); do cp program $i; ./$i 0.005; done"}),
         {.directory = dir_.path()});
  const Words report{tool("opreport"), "--session-dir", dir_ / "data", "-l"};
  EXPECT_EQ(run_ok(report, {.before_exec = limit(RLIMIT_NOFILE, 12, 256)}), run_ok(report));
  const Result refused = run(report, {.before_exec = limit(RLIMIT_NOFILE, 12, 12)});
  EXPECT_EQ(refused.status, 1);
  EXPECT_THAT(refused.err, HasSubstr("ulimit -n"));
}

TEST_F(Limits, OnlyTheTwoThreadsThatDrainTheRingsGoAheadOfTheWorkload) {
  SKIP_UNLESS(run({"nice", "-n", "-20", "nice"}).out == "-20\n" && run_ok({"nice"}) == "0\n",
              kernel, "this test may not raise its priority, or has been given one");
  const std::string script = "nice; cut -d' ' -f19 /proc/$PPID/task/*/stat 2>&- | grep -e -";
  EXPECT_EQ(run(operf({"sh", "-c", script})).out, "0\n-20\n-20\n");
  Words polite = operf({"sh", "-c", script});
  polite.insert(polite.begin(), {"nice", "-n", "3"});
  EXPECT_EQ(run(polite).out, "3\n");
}

TEST_F(Limits, BuffersShrinkWithANoticeOrTheErrorNamesTheSetting) {
  SKIP_UNLESS_SAMPLING(true);
  SKIP_UNLESS(std::stoi(read_file("/proc/sys/kernel/perf_event_paranoid")) >= 0, kernel,
              "locked memory has no limit here");
  const RunOptions tight{.unprivileged = true, .before_exec = limit(RLIMIT_MEMLOCK, 0, 0)};
  Process first(operf({"--buffer-size=64M", "sh", "-c", "exec sleep 600"}), tight);
  ASSERT_TRUE(first.wait_for_output("perf_event_mlock_kb"));
  const Result second = run(operf({"--session-dir", dir_ / "second", "-g", "true"}), tight);
  EXPECT_THAT(second.err, HasSubstr("ulimit -l"));
  EXPECT_THAT(second.err, HasSubstr(second.status == 0 ? "lowered" : "cannot lock"));
}

TEST_F(Limits, SizeFollowsDistinctStacksAndNotTheirBytes) {
  run_ok(operf({"-g", "--frequency=4000", spinner("program", "hot"), "1"}));
  const uint64_t samples = total_samples(session().profile);
  EXPECT_GT(samples, 1000);
  EXPECT_LT(bytes_under(dir_ / "data"), 32 * 1024 + 8 * samples);
}

TEST_F(Limits, SamplesLostWhileTheRecorderIsStoppedAreAllCounted) {
  Process workload({lifecycles(), "waits", "0.5"});
  ASSERT_TRUE(workload.wait_for_output("ready"));
  Process recorder(
      operf({"-g", "-e", "CPU_CLOCK:250000", "--buffer-size=1M", pid_option(workload)}));
  ASSERT_TRUE(recorder.wait_for_output(kAttached));
  recorder.signal(SIGSTOP);
  workload.signal(SIGUSR1);
  workload.wait();
  recorder.signal(SIGCONT);
  const Result result = recorder.wait();
  const SessionInfo info = session().info;
  SKIP_UNLESS(std::stoi(info.machine.kernel_release) >= 6, kernel,
              "before Linux 6.0 a last loss is not reported");
  EXPECT_THAT(result.err, HasSubstr(loss::kRingOverflow));
  EXPECT_THAT(info.ledger().received, IsAbout(2000));
  EXPECT_THAT(run({tool("opreport"), "--session-dir", dir_ / "data"}).err, HasSubstr("lost"));
}

TEST_F(Limits, AFailedWriteIsReportedAndLeavesAReadableSession) {
  const Result result = run(operf({"-g", "--frequency=4000", "sh", "-c",
                                   "for i in $(seq 200); do ls / >/dev/null; done"}),
                            {.before_exec = limit(RLIMIT_FSIZE, 1024, 1024)});
  EXPECT_EQ(result.status, 2) << result;
  EXPECT_THAT(result.err, HasSubstr("File too large"));
  EXPECT_GT(counter(session().info.ledger().lost, loss::kWriteFailed), 0);
}

}  // namespace
}  // namespace op::test
