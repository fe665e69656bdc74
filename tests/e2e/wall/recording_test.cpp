// What operf --wall stores, against the clocks and the source of the programs that it records.
#include <fmt/core.h>
#include <gmock/gmock.h>
#include <linux/magic.h>
#include <sys/vfs.h>

#include <csignal>
#include <sstream>

#include "libop/base/text.h"
#include "libop/session/metrics/waiting.h"
#include "tests/e2e/wall/wall_session.h"
#include "tests/support/go_programs.h"
#include "tests/support/paths.h"

namespace op::test {
namespace {

using testing::HasSubstr;
using testing::Not;
using testing::StartsWith;

// The parameter says whether it records as an ordinary user.
class WallRecording : public testing::TestWithParam<bool> {
 protected:
  void SetUp() override {
    SKIP_UNLESS(GetParam() || geteuid() == 0, root, "only root may do this");
    SKIP_UNLESS_SAMPLING(GetParam());
  }

  RunOptions options() const { return {.directory = dir_.path(), .unprivileged = GetParam()}; }
  Words operf(const Words& arguments) const {
    Words command{tool("operf"), "--wall", "--session-dir", dir_ / "data"};
    command.insert(command.end(), arguments.begin(), arguments.end());
    return command;
  }
  void build(const std::string& source, Words flags = {}) const {
    flags.emplace_back("-pthread");
    compile("wall/" + source, program_, flags);
  }
  WallSession session() const { return {dir_ / "data", program_}; }
  std::string lock_report() const {
    return run_ok({tool("opreport"), "--locks", "--session-dir", dir_ / "data"}, options());
  }

  // Records the program until it has been stuck for a while.
  Result record_stuck(const Words& arguments = {}) const {
    Words command{program_};
    command.insert(command.end(), arguments.begin(), arguments.end());
    Process recorder(operf(command), options());
    EXPECT_TRUE(recorder.wait_for_output("ready"));
    usleep(400'000);
    recorder.signal(SIGTERM);
    return recorder.wait();
  }

  void expect_five_waits(int microseconds, int rounds) const;
  void expect_library_locks(const std::string& mutex, const std::string& shared,
                            const std::string& condition) const;

  TempDir dir_;
  std::string program_ = dir_ / "program";
};

INSTANTIATE_TEST_SUITE_P(As, WallRecording, testing::Bool(),
                         [](const auto& each) { return each.param ? "User" : "Root"; });

// For what privilege does not change.
using WallOfAUser = WallRecording;
INSTANTIATE_TEST_SUITE_P(Only, WallOfAUser, testing::Values(true));

void WallRecording::expect_five_waits(int microseconds, int rounds) const {
  struct Clocks {
    double running = 0, runnable = 0, blocked = 0;
  };
  std::istringstream printed(
      run_ok(operf({program_, std::to_string(microseconds), std::to_string(rounds)}), options()));
  std::map<std::string, Clocks> own;
  Clocks clocks;
  for (std::string name; printed >> name >> clocks.running >> clocks.runnable >> clocks.blocked;) {
    own[name] = clocks;
  }
  const auto tid = static_cast<int32_t>(own.at("tid").running);
  const Clocks all = own.at("main");
  const double point = (all.running + all.runnable + all.blocked) / 100;
  const WallSession recorded = session();

  EXPECT_NEAR(recorded.ns({.tid = tid, .state = "running", .under = "compute"}) / point,
              own["compute"].running / point, 3);
  for (const auto& [function, wait] : {std::pair("nap", "sleep"),
                                       {"read_pipe", "pipe"},
                                       {"fight", "lock"},
                                       {"await_child", "child"}}) {
    EXPECT_NEAR(recorded.ns({.tid = tid, .wait = wait, .under = function}) / point,
                own.at(function).blocked / point, 3)
        << function;
  }
  EXPECT_NEAR(recorded.ns({.tid = tid, .state = "runnable"}) / point, all.runnable / point, 3);
  EXPECT_LT(recorded.ns({.tid = tid, .state = "blocked", .under = "main"}) / point,
            all.blocked / point + 3);
  EXPECT_GE(recorded.ns({.tid = tid, .state = "blocked", .under = "main", .is_whole = true}),
            0.98 * recorded.ns({.tid = tid, .state = "blocked"}));
  EXPECT_EQ(recorded.ns({.state = "blocked", .has_kernel_frames = true}) > 0, !GetParam());
}

TEST_P(WallRecording, BriefWaitsMatchTheProgramsClocks) {
  build("five_waits.c", {GetParam() ? "-O2" : "-fno-omit-frame-pointer"});
  expect_five_waits(100, 3000);
}

TEST_P(WallRecording, WaitsOfASecondMatchTheProgramsClocks) {
  build("five_waits.c", {GetParam() ? "-O0" : "-O2"});
  expect_five_waits(1'000'000, 1);
}

TEST_P(WallRecording, SpinnersOnOneCpuAreRunnableAndTheirStatesAddUp) {
  build("crowd.c");
  std::string out = run_ok(operf({program_, "spin", "4", "600"}), options());
  std::istringstream printed(out.erase(out.find("ready"), 5));
  const WallSession recorded = session();
  int threads = 0;
  double lives = 0;
  double own_runnable = 0;
  double runnable = 0;
  int32_t tid = 0;
  for (double cpu = 0, delay = 0, until_joined = 0; printed >> tid >> cpu >> delay >> until_joined;
       ++threads) {
    const double life = recorded.ns({.tid = tid});
    EXPECT_GT(life, 0.99 * (cpu + delay));
    EXPECT_LT(life, 1.01 * until_joined);
    lives += life;
    own_runnable += delay;
    runnable += recorded.ns({.tid = tid, .state = "runnable", .under = "spin"});
  }
  EXPECT_EQ(threads, 4);
  // It is three quarters, unless other programs want that CPU too.
  EXPECT_GT(runnable / lives, 0.72);
  EXPECT_NEAR(runnable / lives, own_runnable / lives, 0.03);
}

TEST_P(WallRecording, AHungProcessShowsWhereEachThreadIsStuck) {
  SKIP_UNLESS(
      !GetParam() || try_read_file("/proc/sys/kernel/yama/ptrace_scope").value_or("0")[0] == '0',
      kernel, "Yama keeps a user from reading a process that is not a descendant");
  for (const char* flag : {"-O0", "-O2", "-fno-omit-frame-pointer"}) {
    SCOPED_TRACE(flag);
    build("stuck.c", {flag});
    Process stuck({program_}, options());
    ASSERT_TRUE(stuck.wait_for_output("ready"));
    const pid_t pid = stuck.pid();
    run_ok(operf({"--duration=0.2", "--pid=" + std::to_string(pid)}), options());
    stuck.signal(SIGTERM);
    const Result ending = stuck.wait();
    EXPECT_EQ(ending.status, 128 + SIGTERM) << "a call was interrupted";

    const WallSession recorded = session();
    const double elapsed = recorded.ns({.tid = pid});
    EXPECT_GE(elapsed, 2e8);
    const bool faults = ending.out.find("missing page") != std::string::npos;
    for (const auto& [name, wait] :
         std::map<std::string, std::string>{{"one_way", "lock"},
                                            {"in_reader", "lock"},
                                            {"in_condition", "lock"},
                                            {"in_join", "lock"},
                                            {"in_sleep", "sleep"},
                                            {"in_depths", "sleep"},
                                            {"in_pipe", "pipe"},
                                            {"in_socket", "network"},
                                            {"in_poll", "poll"},
                                            {"in_epoll", "poll"},
                                            {"in_child", "child"},
                                            {"in_signal", "other"},
                                            {"in_fault", faults ? "page-fault" : "sleep"}}) {
      EXPECT_NEAR(recorded.ns({.thread = name, .wait = wait, .under = name, .is_whole = true}),
                  elapsed, elapsed / 100)
          << name << " waits for " << recorded.label(name, dimension::kWait);
    }
    // Nothing may tell how large that frame is, and then no caller is guessed.
    EXPECT_EQ(recorded.ns({.under = "in_alloca"}), elapsed);
    EXPECT_EQ(recorded.ns({.thread = "in_alloca", .is_whole = true}),
              recorded.ns({.thread = "in_alloca", .under = "run_waiter"}));
  }
}

TEST_P(WallRecording, LocksHaveNamesKindsAndHolders) {
  const std::string twin = source_path("tests/workloads/wall/twin.c");
  build("stuck.c", {twin, twin});
  record_stuck();
  const WallSession recorded = session();
  const auto lock_of = [&](const std::string& thread) {
    return recorded.label(thread, dimension::kLockKind) + " " +
           recorded.label(thread, dimension::kLock);
  };
  EXPECT_EQ(lock_of("one_way"), "mutex second");
  EXPECT_EQ(lock_of("other_way"), "mutex first");
  EXPECT_EQ(lock_of("in_member"), "mutex cache+0x40");
  EXPECT_EQ(lock_of("in_reader"), "rwlock table");
  EXPECT_EQ(lock_of("in_writer"), "rwlock table");
  EXPECT_EQ(lock_of("in_condition"), "condition news");
  EXPECT_EQ(lock_of("in_retaking"), "mutex retaken");
  EXPECT_EQ(lock_of("in_semaphore"), "semaphore tokens");
  EXPECT_EQ(lock_of("in_barrier"), "barrier meeting");
  EXPECT_THAT(lock_of("in_join"), StartsWith("join #"));
  EXPECT_THAT(lock_of("in_heap"), StartsWith("mutex #"));
  EXPECT_EQ(lock_of("in_heap"), lock_of("in_heap_too"));
  EXPECT_EQ(recorded.label("one_way", dimension::kHolder),
            std::to_string(recorded.tid_of("other_way")));
  EXPECT_EQ(recorded.label("other_way", dimension::kHolder),
            std::to_string(recorded.tid_of("one_way")));
  EXPECT_EQ(recorded.label("in_reader", dimension::kHolder), "all");
  EXPECT_THAT(lock_report(), testing::AllOf(HasSubstr(" twin\n"), HasSubstr(" twin#2\n")));
}

TEST_P(WallOfAUser, AMutexThatChangedHandsMakesNoDeadlock) {
  build("handover.c");
  run_ok(operf({program_}), options());
  EXPECT_THAT(lock_report(), testing::AllOf(HasSubstr(" passed\n"), Not(HasSubstr("deadlock"))));
}

void WallRecording::expect_library_locks(const std::string& mutex, const std::string& shared,
                                         const std::string& condition) const {
  record_stuck();
  const WallSession recorded = session();
  for (const auto& [thread, kind, name] : {std::tuple("in_mutex", "mutex", mutex),
                                           {"in_reader", "rwlock", shared},
                                           {"in_writer", "rwlock", shared},
                                           {"in_condition", "condition", condition},
                                           {"in_join", "join", "#"}}) {
    EXPECT_EQ(recorded.label(thread, dimension::kLockKind), kind);
    const std::string lock = recorded.label(thread, dimension::kLock);
    EXPECT_EQ(name == "#" ? lock.substr(0, 1) : lock, name);
    EXPECT_GT(recorded.ns({.thread = thread, .wait = "lock", .is_whole = true}), 2e8) << thread;
  }
}

TEST_P(WallOfAUser, KnowsTheLocksOfCpp) {
  build("stuck.cpp", {"-std=c++17"});
  expect_library_locks("app::plain", "app::shared", "app::news");
}

TEST_P(WallOfAUser, KnowsTheLocksOfRust) {
  SKIP_UNLESS_INSTALLED("rustc");
  run_ok({"rustc", "-O", source_path("tests/workloads/wall/stuck.rs"), "-o", program_});
  expect_library_locks("stuck::PLAIN", "stuck::SHARED", "stuck::NEWS");
}

TEST_P(WallOfAUser, AGoProgramIsSaidToShowThreadsAndNotGoroutines) {
  SKIP_UNLESS_INSTALLED("go");
  run_ok(operf({build_go("goroutine.go", program_)}), options());
  EXPECT_THAT(run({tool("opreport"), "--session-dir", dir_ / "data"}, options()).err,
              HasSubstr("not of its goroutines"));
}

TEST_P(WallRecording, AnUndumpableProcessKeepsItsTimes) {
  build("stuck.c");
  const Result result = record_stuck({"undumpable"});
  const WallSession recorded = session();
  const double blocked = recorded.ns({.thread = "in_pipe", .state = "blocked"});
  EXPECT_GT(blocked, 4e8);
  if (GetParam()) {
    EXPECT_EQ(recorded.ns({.thread = "in_pipe", .state = "blocked", .is_whole = true}), 0);
    EXPECT_THAT(result.err, testing::ContainsRegex("may not be read.*ecord as root"));
  } else {
    EXPECT_GT(recorded.ns({.thread = "in_pipe", .wait = "pipe", .is_whole = true}), 4e8);
    EXPECT_THAT(result.err, Not(HasSubstr("may not be read")));
  }
}

TEST_P(WallOfAUser, AStoppedProcessIsNotSaidToSleep) {
  build("crowd.c");
  const std::string script = fmt::format(
      "{} sleep 1 100000 >ready & until [ -s ready ]; do sleep 0.01; done; kill -STOP $!; sleep "
      "0.3; kill -KILL $!; wait",
      program_);
  run_ok(operf({"sh", "-c", script}), options());
  EXPECT_GT(session().ns({.wait = "stopped", .is_whole = true}), 2 * 2.5e8);
}

TEST_P(WallOfAUser, WritingThroughWaitsForTheDisk) {
  struct statfs system {};
  SKIP_UNLESS(statfs(dir_.path().c_str(), &system) == 0 && system.f_type != TMPFS_MAGIC, kernel,
              "the temporary directory is in memory");
  build("crowd.c");
  run_ok(operf({program_, "sync", "100", "0"}), options());
  const WallSession recorded = session();
  const double seen = recorded.ns({.state = "blocked", .is_whole = true});
  EXPECT_GT(recorded.ns({.wait = "disk"}), 0.9 * seen);
}

TEST_P(WallOfAUser, PausesAreLeftOut) {
  build("crowd.c");
  run_ok(operf({"--delay=0.3", "--duration=0.2", program_, "sleep", "1", "100000"}), options());
  const Session stored = read_session(dir_ / "data/samples/current");
  const RunInfo& run = stored.info.runs.at(0);
  const double asleep = session().ns({.wait = "sleep", .is_whole = true});
  EXPECT_GT(asleep, 1.98e8);
  EXPECT_LT(asleep, static_cast<double>(run.end_ns - run.start_ns) - 2.9e8);
}

TEST_P(WallRecording, TooManySwitchesAreANamedLoss) {
  build("crowd.c");
  Process recorder(
      operf({"--buffer-size=4K", "--stack-size=1K", program_, "ping", "100000000", "0"}),
      options());
  ASSERT_TRUE(recorder.wait_for_output("ready"));
  recorder.signal(SIGSTOP);
  usleep(100'000);
  recorder.signal(SIGCONT);
  usleep(50'000);
  recorder.signal(SIGTERM);
  EXPECT_THAT(recorder.wait().err, testing::ContainsRegex("switched too often.*--buffer-size"));
  const Ledger ledger = session().ledger();
  EXPECT_GT(counter(ledger.lost, loss::kTooManySwitches), 100);
  EXPECT_GT(counter(ledger.incidents, incident::kSwitchesLostUs), 50'000);
}

TEST(WallDaemon, RecordsTheWaitsOfAProgram) {
  SKIP_UNLESS_ROOT();
  SKIP_UNLESS_SAMPLING_CPUS();
  const TempDir dir;
  const std::string program = compile("wall/stuck.c", dir / "program", {"-pthread"});
  const auto opcontrol = [&](Words words) {
    words.insert(words.begin(), tool("opcontrol"));
    const Result result = run(words, {.environment = {"OPROFILE_CONFIG_DIR=" + dir / "config"}});
    EXPECT_EQ(result.status, 0) << result;
  };
  const Process stuck({program});
  ASSERT_TRUE(stuck.wait_for_output("ready"));
  opcontrol(
      {"--session-dir=" + dir / "data", "--event=WALL_CLOCK", "--image=" + program, "--start"});
  usleep(400'000);
  opcontrol({"--shutdown"});
  const WallSession recorded(dir / "data", program);
  EXPECT_GT(recorded.ns(
                {.wait = "pipe", .under = "in_pipe", .is_whole = true, .has_kernel_frames = true}),
            4e8);
  EXPECT_EQ(recorded.label("one_way", dimension::kLock), "second");
}

TEST(WallAdvice, FollowsOnlyACpuProfileOfACommandThatWaited) {
  SKIP_UNLESS_SAMPLING();
  const TempDir dir;
  const auto notices = [&](Words words) {
    words.insert(words.begin(), tool("operf"));
    return run(words, {.directory = dir.path()}).err;
  };
  const std::string waited = notices({"sleep", "0.5"});
  EXPECT_THAT(waited, testing::ContainsRegex("mostly waited.*operf --wall"));
  EXPECT_THAT(waited, Not(HasSubstr("No samples")));
  EXPECT_THAT(notices({"--wall", "sleep", "0.3"}), Not(HasSubstr("mostly waited")));
  const std::string busy = compile("wall/crowd.c", dir / "crowd", {"-pthread"});
  EXPECT_THAT(notices({busy, "spin", "1", "300"}), Not(HasSubstr("mostly waited")));
  EXPECT_THAT(notices({"--wall", "--unwind=fp", "true"}),
              HasSubstr("WALL_CLOCK needs --unwind=dwarf"));
}

}  // namespace
}  // namespace op::test
