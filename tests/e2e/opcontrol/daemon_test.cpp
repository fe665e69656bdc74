#include <sched.h>
#include <sys/mount.h>

#include <deque>

#include "libop/base/error.h"
#include "tests/e2e/opcontrol/daemon_fixture.h"
#include "tests/support/toy_jit.h"

namespace op::test {
namespace {

using Daemon = DaemonTest;

TEST_F(Daemon, AfterKill9TheTimersFlushIsIntactAndTheNextStartAddsToIt) {
  start();
  work(0.2);
  ASSERT_TRUE(eventually([&] { return work_seconds() > 0.17; }));
  const pid_t pid = daemon_pid();
  ASSERT_GT(pid, 0);
  kill(pid, SIGKILL);
  ASSERT_TRUE(eventually([&] { return daemon_pid() == 0; }));
  const Result restart = opcontrol({"--start"});
  EXPECT_EQ(restart.status, 0) << restart;
  EXPECT_EQ(restart.err, "Detected stale lock file. Removing.\n");
  work(0.2);
  ok({"--shutdown"});
  EXPECT_THAT(work_seconds(), about(0.4));
  EXPECT_THAT(session().warnings, testing::IsEmpty());
}

TEST_F(Daemon, AStoppedOneIsSaidNotToAnswerAndLosesNothing) {
  start();
  work(0.2);
  const pid_t pid = daemon_pid();
  ASSERT_GT(pid, 0);
  kill(pid, SIGSTOP);
  std::deque<Process> requests;
  for (const char* request : {"--status", "--dump"}) {
    requests.emplace_back(Words{tool("opcontrol"), request}, options(/*unprivileged=*/true));
  }
  requests.emplace_back(Words{tool("opcontrol"), "--reset"}, options());
  for (Process& request : requests) {
    const bool gave_up = request.wait_for_output(
        fmt::format("does not answer: pid {0} is stopped; `kill -CONT {0}`", pid));
    EXPECT_TRUE(gave_up && request.wait().status == 1);
  }
  kill(pid, SIGCONT);
  ok({"--shutdown"});
  EXPECT_THAT(work_seconds(), about(0.2));
}

TEST_F(Daemon, SimultaneousStartsGiveOneDaemon) {
  std::deque<Process> starts;
  for (int i = 0; i < 6; ++i) starts.emplace_back(Words{tool("opcontrol"), "--start"}, options());
  int started = 0;
  for (Process& start : starts) {
    const Result result = start.wait();
    EXPECT_THAT(result.out, testing::EndsWith("Profiler running.\n")) << result;
    started += result.out.find("Daemon started.") != std::string::npos;
  }
  EXPECT_EQ(started, 1);
  EXPECT_THAT(run({tool("oprofiled")}, options()).err, HasSubstr("already running"));
}

TEST_F(Daemon, InTheForegroundItHasFewCapabilitiesAndSigtermFlushes) {
  ok({"--event=CPU_CLOCK:500000"});
  Process daemon({tool("oprofiled"), "--foreground"}, options());
  ASSERT_TRUE(daemon.wait_for_output("sampling is on"));
  const std::string status = read_file(fmt::format("/proc/{}/status", daemon.pid()));
  const uint64_t permitted = std::stoull(status.substr(status.find("CapPrm:") + 7), nullptr, 16);
  EXPECT_EQ(permitted & 0x13fff & ~uint64_t{4}, 0);  // of the first 14, and modules: only reading
  work(0.2);
  daemon.signal(SIGTERM);
  EXPECT_EQ(daemon.wait().status, 0);
  EXPECT_THAT(work_seconds(), about(0.2));
  EXPECT_TRUE(session().info.runs.back().finished);
}

TEST_F(Daemon, AFullDiskIsShownAndRecordingResumes) {
  const UniqueFd outside(open("/proc/self/ns/mnt", O_RDONLY | O_CLOEXEC));
  SKIP_UNLESS(unshare(CLONE_NEWNS) == 0, namespaces, "no mount namespaces here");
  ASSERT_EQ(mount(nullptr, "/", nullptr, MS_REC | MS_PRIVATE, nullptr), 0);
  ASSERT_EQ(mount("none", session_dir_.c_str(), "tmpfs", 0, "size=4m,mode=755"), 0);
  start({"--image=" + workload()});
  work(0.1);
  ok({"--dump"});
  run({"dd", "if=/dev/zero", "bs=4k", "of=" + session_dir_ + "/filler"});
  work(0.1);
  EXPECT_THAT(opcontrol({"--dump"}).err, HasSubstr("No space left"));
  EXPECT_THAT(ok({"--status"}), ContainsRegex("not being saved: .*No space left"));
  EXPECT_THAT(work_seconds(), about(0.1));

  std::filesystem::remove(session_dir_ + "/filler");
  work(0.1);
  ok({"--dump"});
  EXPECT_THAT(ok({"--status"}), Not(HasSubstr("not being saved")));
  ok({"--shutdown"});
  EXPECT_THAT(work_seconds(), about(0.2));
  EXPECT_GT(counter(session().info.ledger().lost, loss::kWriteFailed), 100);
  EXPECT_TRUE(session().info.ledger().balances());
  EXPECT_THAT(log(), HasSubstr("No space left"));
  umount2(session_dir_.c_str(), MNT_DETACH);
  EXPECT_EQ(setns(outside.get(), CLONE_NEWNS), 0);
}

TEST_F(Daemon, ADeletedSessionIsMadeAgain) {
  start();
  for (const std::string& doomed : {session_dir_, session_dir_ + "/samples/current"}) {
    work(0.1);
    ok({"--dump"});
    ASSERT_TRUE(eventually([&] { return run({"rm", "-rf", doomed}).status == 0; }));
    ok({"--dump"});
    work(0.1);
    ok({"--dump"});
    EXPECT_THAT(work_seconds(), about(0.1));
  }
  EXPECT_THAT(log(), HasSubstr("deleted or moved"));
}

TEST_F(Daemon, TheSizeLimitDeletesTheOldestSamples) {
  start({"--max-size=64K", "--separate=thread"});
  ASSERT_TRUE(eventually([&] {
    run_ok({"sh", "-c", "for i in $(seq 100); do $0 0; done", workload()});
    ok({"--dump"});
    return counter(session().info.ledger().lost, loss::kExpired) > 0;
  }));
  ok({"--shutdown"});
  uintmax_t bytes = 0;
  for (const auto& entry : std::filesystem::directory_iterator(session_dir_ + "/samples/current")) {
    if (entry.is_regular_file() && entry.path().filename() != "manifest")
      bytes += entry.file_size();
  }
  EXPECT_LE(bytes, 64 << 10);
}

TEST_F(Daemon, ItLetsGoOfProcessesAndFilesThatHaveGone) {
  const std::string toy = compile_with_agent("toy_jit", directory_.path());
  start({"--image=" + toy});
  run_ok({"sh", "-c",
          "for i in $(seq 50); do cp $0 copy$i; ./copy$i dump; $0 dump load:0:f run:0:0.004; rm "
          "copy$i; done",
          toy},
         options());
  const Path descriptors = fmt::format("/proc/{}/fd", daemon_pid());
  const auto holds_none = [&] {
    std::error_code closed;
    for (const auto& entry : std::filesystem::directory_iterator(descriptors)) {
      const std::string target = std::filesystem::read_symlink(entry, closed);
      if (target.starts_with(directory_ / "copy") || target.starts_with(directory_ / "jit-"))
        return false;
    }
    return true;
  };
  // Even a paused daemon must not keep a file system busy. Any new process moves its clock on.
  ok({"--stop"});
  EXPECT_TRUE(eventually([&] { return run({"sleep", "0.1"}).status == 0 && holds_none(); }));
}

}  // namespace
}  // namespace op::test
