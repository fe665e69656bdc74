#include "tests/e2e/opcontrol/daemon_fixture.h"

namespace op::test {
namespace {

using Opcontrol = DaemonTest;

TEST_F(Opcontrol, RefusesBadUsageWithTheOldMessagesAndSavesNothing) {
  const std::string before = read_file(config_dir_ + "/daemonrc");
  const std::vector<std::pair<Words, std::string>> cases = {
      {{"--bogus=1"}, "Unknown option \"--bogus\". See opcontrol --help\n"},
      {{"word"}, "Unknown option \"word\". See opcontrol --help\n"},
      {{"--event"}, "No value given for option --event\n"},
      {{"--save", "--start"}, "No value given for option --save\n"},
      {{"--callgraph=x"}, "Argument for --callgraph, x, is not a valid number.\n"},
      {{"--setup"}, "No options specified for --setup.\n"},
      {{"--start", "--stop"}, "Option \"--stop\" not valid with other options.\n"},
      {{"--no-vmlinux", "--dump"}, "Option \"--setup\" not valid with \"--dump\".\n"},
      {{"--vmlinux=/no/such"}, "The specified vmlinux file \"/no/such\" doesn't exist.\n"},
      {{"--dump"}, "Unable to complete dump of oprofile data: is the oprofile daemon running?\n"},
      {{"-c", "3", "--event=NO_SUCH:100000"}, "Cannot find event NO_SUCH"},
      {{"--event=CPU_CLOCK:5"}, "below the minimum"},
      {{"--vmlinux=/etc/passwd"}, "not an ELF file"},
      {{"--separate=lib,colour"}, "\"colour\" is not one of"},
      {{"--kernel-range=9,1"}, "two rising addresses"},
      {{"--max-size=big"}, "not a size"},
      {{"--xen=/boot/xen"}, "not supported"},
      {{"--save=../x"}, "cannot name a session"},
      {{"--session-dir=" + directory_.path().string()}, "another user could tamper"}};
  for (const auto& [arguments, message] : cases) {
    const Result result = opcontrol(arguments);
    EXPECT_EQ(result.status, 1) << arguments[0];
    EXPECT_THAT(result.err, HasSubstr(message));
  }
  EXPECT_EQ(read_file(config_dir_ + "/daemonrc"), before);
}

TEST_F(Opcontrol, SettingsPersistInTheOldFormat) {
  EXPECT_EQ(ok({"-e", "cpu_clock:200000", "--sep=kernel,cpu", "-c=4", "-i", "/dev/null",
                "--no-vmlinux", "--buffer-size=9", "--cpu-buffer-size=4096"}),
            "");
  ok({"--separate=thread", "--buffer-watershed=3", "--kernel-range=c0,ff"});
  EXPECT_EQ(ok({"--status"}),
            "Daemon not running\nSession-dir: " + session_dir_ +
                "\nEvent 0: CPU_CLOCK:200000:0:1:1\nSeparate options:  thread\nvmlinux file: none\n"
                "Image filter: /dev/null\nCall-graph depth: 4\nBuffer size: 9\n"
                "CPU buffer watershed: 3\nCPU buffer size: 4096\n");
  EXPECT_EQ(
      read_file(config_dir_ + "/daemonrc"),
      "SESSION_DIR=" + session_dir_ +
          "\nCHOSEN_EVENTS_0=CPU_CLOCK:200000:0:1:1\nNR_CHOSEN=1\nDEFAULT_COUNTS=\n"
          "SEPARATE_LIB=0\nSEPARATE_KERNEL=0\nSEPARATE_THREAD=1\nSEPARATE_CPU=0\nVMLINUX=none\n"
          "IMAGE_FILTER=/dev/null\nBUF_SIZE=9\nBUF_WATERSHED=3\nCPU_BUF_SIZE=4096\n"
          "CALLGRAPH=4\nKERNEL_RANGE=c0,ff\nXENIMAGE=none\n");
}

TEST_F(Opcontrol, EachActionSaysWhatScriptsExpect) {
  EXPECT_EQ(opcontrol({"--stop"}).err, "Daemon not running\n");
  EXPECT_THAT(opcontrol({"--save=x"}).err, HasSubstr("current doesn't exist: nothing to save"));
  EXPECT_THAT(ok({"--start-daemon", "-V", "all"}),
              testing::MatchesRegex("Using default event: [^\n]+:0:1:1\nUsing log file " +
                                    session_dir_ + "/samples/oprofiled.log\nDaemon started.\n"));
  EXPECT_THAT(ok({"--status"}), StartsWith("Daemon paused: pid "));
  EXPECT_EQ(ok({"-s"}), "Profiler running.\n");
  EXPECT_THAT(ok({"--status"}), StartsWith("Daemon running: pid "));
  EXPECT_THAT(ok({"--callgraph=7"}), StartsWith("The profiling daemon is currently active"));
  EXPECT_THAT(ok({"--status"}), HasSubstr("depth: 0"));
  EXPECT_EQ(ok({"-d"}), "");
  EXPECT_EQ(ok({"--save", "one"}), "Signalling daemon... done\n");
  EXPECT_EQ(opcontrol({"--save=one"}).err,
            "session " + session_dir_ + "/samples/one already exists\n");
  EXPECT_EQ(ok({"-h"}), "Stopping profiling.\nKilling daemon.\n");
  EXPECT_THAT(ok({"--status"}), HasSubstr("depth: 7"));
  EXPECT_THAT(log(), HasSubstr("request: dump"));
}

TEST_F(Opcontrol, EclipsesSequence) {
  const Result help = opcontrol({"--help"});
  EXPECT_EQ(help.status, 0);
  EXPECT_THAT(help.err, HasSubstr("--start-daemon"));
  ok({"--shutdown"});
  ok({"--reset"});
  ok({"--setup", "--separate=library,kernel,", "--no-vmlinux", "--image=" + workload(),
      "--callgraph=8", "--event=default"});
  ok({"--start"});
  work(0.2);
  ok({"--dump"});
  ok({"--shutdown"});
  EXPECT_THAT(report({"-Xdg"}), HasSubstr("name=\"heavy\""));
  EXPECT_THAT(report({"--format=folded"}), HasSubstr("main;heavy"));
  const Profile profile = session().profile;
  for (const Count& count : profile.counts) {
    ASSERT_EQ(profile.images[profile.contexts[count.context].application].path, workload());
  }
}

TEST_F(Opcontrol, AutotestsAndLibhugetlbfsSequences) {
  ok({"--setup", "--no-vmlinux", "--event=default"});
  for (const char* step : {"--shutdown", "--reset", "--start"}) ok({step});
  work(0.1);
  for (const char* step : {"--stop", "--dump"}) ok({step});
  EXPECT_THAT(report({"--long-filenames"}), HasSubstr(workload()));

  for (const char* step : {"--shutdown", "--reset", "--stop", "--reset", "--deinit"}) ok({step});
  ok({"--setup", "--event", "CPU_CLOCK:500000", "--vmlinux=/proc/kallsyms"});
  ok({"--start"});
  work(0.2);
  ok({"--dump"});
  EXPECT_THAT(report({"-x"}), HasSubstr("CPU_CLOCK:500000|"));
  EXPECT_THAT(work_seconds(), about(0.2));
}

TEST_F(Opcontrol, OnlyTimeBetweenStartAndStopCountsAndSaveAndResetDivideIt) {
  ok({"--event=CPU_CLOCK:500000", "--start-daemon"});
  work(0.1);
  ok({"--start"});
  work(0.2);
  ok({"--save=first"});
  work(0.1);
  write_file(session_dir_ + "/samples/notes", "mine");
  ok({"--reset"});
  work(0.1);
  ok({"--stop"});
  work(0.1);
  ok({"--dump"});
  EXPECT_THAT(work_seconds("first"), about(0.2));
  EXPECT_THAT(work_seconds(), about(0.1));
  EXPECT_EQ(read_file(session_dir_ + "/samples/notes"), "mine");
}

TEST_F(Opcontrol, OrdinaryUsersMayOnlyAskAndDump) {
  start();
  work(0.1);
  EXPECT_EQ(opcontrol({"--dump"}, true).status, 0);
  EXPECT_THAT(work_seconds(), about(0.1));
  EXPECT_EQ(opcontrol({"--status"}, true).out, ok({"--status"}));
  const Result stop = opcontrol({"--stop"}, true);
  EXPECT_EQ(stop.status, 1);
  EXPECT_EQ(stop.err, "Normal users are limited to either '--dump' or '--list-events'.\n");
}

TEST_F(Opcontrol, LongAndOddPathsWork) {
  const std::string odd = "/a b'$(touch ran)\n\xe9" + std::string(150, 'x');
  config_dir_ += odd;
  session_dir_ += odd;
  start({"--session-dir=" + session_dir_});
  work(0.1);
  ok({"--shutdown"});
  EXPECT_THAT(work_seconds(), about(0.1));
  EXPECT_EQ(run_ok({"bash", "-c", R"(. "$OPROFILE_CONFIG_DIR/daemonrc"; printf %s "$SESSION_DIR")"},
                   options()),
            session_dir_);
  EXPECT_FALSE(exists(directory_.path() / "ran"));
}

TEST_F(Opcontrol, RefusesToRunSetuid) {
  RunOptions setuid = options();
  setuid.before_exec = [] { ASSERT_EQ(setresuid(65534, 0, 0), 0); };
  for (const char* program : {"opcontrol", "oprofiled"}) {
    EXPECT_THAT(run({tool(program), "--version"}, setuid).err, HasSubstr("not safe to run setuid"));
  }
}

}  // namespace
}  // namespace op::test
