// Several processes at once, commands that leave some behind, pauses and command lines.
#include <fmt/core.h>
#include <sched.h>
#include <sys/stat.h>

#include "libop/base/files/files.h"
#include "libop/base/text.h"
#include "libop/session/processes.h"
#include "tests/e2e/operf/recording.h"

namespace op::test {
namespace {

using testing::Not;

class Service : public OperfTest {
 protected:
  // A program that spins in a function of its own name.
  std::string worker(const std::string& name) const { return spinner(name, name); }

  // Records until each function has samples, and gives what operf said.
  Result record_until_seen(const Words& arguments, const Words& functions) const {
    Process recorder(operf(arguments));
    EXPECT_TRUE(recorder.wait_for_output(kAttached));
    for (const std::string& function : functions) {
      EXPECT_TRUE(eventually([&] {
        return run({tool("opreport"), "--session-dir", dir_ / "data", "-l"})
                   .out.find(" " + function + "\n") != std::string::npos;
      })) << function;
    }
    recorder.signal(SIGINT);
    return recorder.wait();
  }

  std::string command_line(pid_t pid) const {
    return command_line_of(session().info, kMerged, pid);
  }
};

TEST_F(Service, PidsNamesAndCgroupsAddUpAndLeaveTheRestOut) {
  // Unique on this machine, and longer than the kernel's name for a process.
  const std::string name = "a_long_name_for_worker_" + std::to_string(getpid());
  const Process first({worker("first"), "60"});
  const Process second({worker("second"), "60"});
  const Process named({worker(name), "60"});
  const Process member({worker("member"), "60"});
  const Process bystander({worker("bystander"), "60"});
  ASSERT_TRUE(named.wait_for_output("ready"));
  std::filesystem::create_directories(dir_ / "group/inner");
  write_file(dir_ / "group/cgroup.procs", "");
  write_file(dir_ / "group/inner/cgroup.procs", fmt::format("0\n{}\n", member.pid()));

  const Result result =
      record_until_seen({fmt::format("--pid={0},{0}", first.pid()), pid_option(second),
                         "--name=*" + name.substr(2), "--cgroup", dir_ / "group"},
                        {"first", "second", name, "member"});
  EXPECT_EQ(result.status, 0) << result;
  EXPECT_EQ(samples_of("bystander"), 0);
  EXPECT_EQ(command_line(second.pid()), (dir_ / "second") + std::string(" 60"));
}

TEST_F(Service, RecordingEndsWithTheLastOfItsProcesses) {
  Process early({"sleep", "60"});
  Process late({"sleep", "60"});
  Process recorder(operf({fmt::format("--pid={},{}", early.pid(), late.pid()), "--pausable"}));
  ASSERT_TRUE(recorder.wait_for_output(kAttached));
  late.signal(SIGKILL);
  late.wait();
  recorder.signal(SIGUSR2);
  EXPECT_TRUE(recorder.wait_for_output("Paused"));
  early.signal(SIGKILL);
  EXPECT_EQ(recorder.wait().status, 0);
}

TEST_F(Service, ChildrenThatAlreadyRunAreNamedOrCovered) {
  SKIP_UNLESS(std::filesystem::exists("/proc/thread-self/children"), kernel,
              "it takes CONFIG_PROC_CHILDREN");
  const Process server({"sh", "-c", "(" + worker("grandchild") + " 60; :); :"});
  ASSERT_TRUE(server.wait_for_output("ready"));
  const Result without = run(operf({pid_option(server), "--duration=0.1"}));
  EXPECT_THAT(without.err, HasSubstr("without --children: sh ("));
  EXPECT_THAT(without.err, HasSubstr("grandchild ("));

  const Result with = record_until_seen({pid_option(server), "--children"}, {"grandchild"});
  EXPECT_THAT(with.err, Not(HasSubstr("already running")));
}

TEST_F(Service, AGroupWithoutProcessesIsRefused) {
  for (const char* option :
       {"--name=no such name", "--cgroup=no-such.service", "--children", "--follow", "--pid=,"}) {
    EXPECT_EQ(run(operf({option})).status, 1) << option;
    EXPECT_FALSE(std::filesystem::exists(dir_ / "data")) << option;
  }
}

TEST_F(Service, ADaemonIsFollowedToItsEnd) {
  const std::string script = "(setsid " + worker("detached") + " 0.4 &) ; exit 3";
  const Result result =
      run(operf({"-e", "CPU_CLOCK:1000000", "--follow", "--exit-status", "sh", "-c", script}));
  EXPECT_EQ(result.status, 3) << result;
  EXPECT_THAT(result.err, Not(HasSubstr("left")));
  EXPECT_THAT(samples_of("detached"), IsAbout(400));
}

TEST_F(Service, FollowingEndsAlthoughTheRecordOfTheLastExitIsLost) {
  // While operf is stopped, each change of name is a record in one CPU's ring.
  const std::string script =
      "exec 3>/proc/$$/comm; kill -STOP $PPID; i=0; "
      "while [ $i -lt 40000 ]; do printf x >&3; i=$((i+1)); done; echo $$ >" +
      std::string(dir_ / "pid") + "; echo flooded";
  Process recorder(
      operf({"--follow", "taskset", "-c", std::to_string(sched_getcpu()), "sh", "-c", script}));
  ASSERT_TRUE(recorder.wait_for_output("flooded"));
  const std::string status = fmt::format("/proc/{}/status", trim(read_file(dir_ / "pid")));
  EXPECT_TRUE(eventually([&] { return read_file(status).find("zombie") != std::string::npos; }));
  recorder.signal(SIGCONT);
  EXPECT_TRUE(recorder.wait_for_output("Profiling done"));
}

TEST_F(Service, OnlyWhatRunsBetweenTheSignalsIsSampled) {
  // Each step waits for its file.
  const std::string script = fmt::format(
      "cd {}; step() {{ while [ ! -e $1.go ]; do sleep 0.02; done; ./$1 0.2; echo $1 done; }}; "
      "step before; step during; step after",
      dir_.path().native());
  for (const char* name : {"before", "during", "after"}) worker(name);
  Process recorder(operf({"-e", "CPU_CLOCK:1000000", "--start-paused", "sh", "-c", script}));
  write_file(dir_ / "before.go", "");
  ASSERT_TRUE(recorder.wait_for_output("before done"));
  recorder.signal(SIGUSR1);
  ASSERT_TRUE(recorder.wait_for_output("operf: Sampling\n"));
  write_file(dir_ / "during.go", "");
  ASSERT_TRUE(recorder.wait_for_output("during done"));
  recorder.signal(SIGUSR2);
  ASSERT_TRUE(recorder.wait_for_output("operf: Paused\n"));
  write_file(dir_ / "after.go", "");
  EXPECT_EQ(recorder.wait().status, 0);
  EXPECT_EQ(samples_of("before"), 0);
  EXPECT_THAT(samples_of("during"), IsAbout(200));
  EXPECT_EQ(samples_of("after"), 0);
}

TEST_F(Service, OtherUsersArgumentsGoOnlyIntoAPrivateSession) {
  SKIP_UNLESS(geteuid() == 0, root, "it takes two users");
  const std::string program = worker("theirs");
  const Process theirs({program, "60", "secret"}, {.unprivileged = true});
  ASSERT_TRUE(theirs.wait_for_output("ready"));
  std::filesystem::create_directory(dir_ / "data");
  for (const mode_t mode : {0755, 0700}) {
    chmod(Path(dir_ / "data").c_str(), mode);
    record_until_seen({pid_option(theirs)}, {"theirs"});
    EXPECT_EQ(command_line(theirs.pid()), mode == 0700 ? program + " 60 secret" : "");
  }
}

TEST_F(Service, ArchivesAndPagesCanLeaveCommandLinesOut) {
  run_ok(operf({worker("mine"), "0.3", "hunter2"}));
  const std::string data = dir_ / "data";
  const std::string archive = dir_ / "archive";
  run_ok({tool("oparchive"), "--session-dir", data, "--no-command-lines", "-o", archive});
  EXPECT_EQ(run({"grep", "-rl", "hunter2", archive}).out, "");
  const RunInfo archived =
      read_session(archive + "/var/lib/oprofile/samples/current").info.runs.at(0);
  EXPECT_THAT(archived.command_lines, testing::IsEmpty());
  EXPECT_THAT(archived.command, testing::IsEmpty());
  EXPECT_EQ(archived.target, dir_ / "mine");

  for (const char* view : {"--format=json", "--format=flamegraph", "--stats"}) {
    EXPECT_THAT(run_ok({tool("opreport"), "--session-dir", data, view}), HasSubstr("hunter2"));
    EXPECT_THAT(run_ok({tool("opreport"), "--session-dir", data, view, "--no-command-lines"}),
                Not(HasSubstr("hunter2")));
  }
}

}  // namespace
}  // namespace op::test
