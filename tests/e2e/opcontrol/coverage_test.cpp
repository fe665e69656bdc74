// What the daemon sees, and names.
#include <sched.h>

#include "libop/base/clock.h"
#include "libop/base/error.h"
#include "tests/e2e/opcontrol/daemon_fixture.h"
#include "tests/support/toy_jit.h"

namespace op::test {
namespace {

using Coverage = DaemonTest;

TEST_F(Coverage, CoversEarlierAndShortLivedProcessesAndIsReadWhileItWrites) {
  const std::string earlier = compile("split.c", directory_ / "earlier");
  const Process running({earlier, "100"});
  start({"--separate=lib"});
  Process many({"sh", "-c", "for i in $(seq 100); do $0 0.002; done", workload()});
  for (int i = 0; i < 5; ++i) {
    ok({"--dump"});
    EXPECT_THAT(session().warnings, testing::IsEmpty());
  }
  many.wait();
  ok({"--stop"});
  EXPECT_GT(work_seconds(), 0.15);
  EXPECT_THAT(report({"-l", earlier}), HasSubstr("heavy"));
}

TEST_F(Coverage, AServiceOnATimerGetsItsTimeWithTheFirstReleasesSettings) {
  const std::string service = compile("shares.c", directory_ / "service", {"-pthread"});
  write_file(
      config_dir_ + "/daemonrc",
      "SESSION_DIR=" + session_dir_ + "\nCHOSEN_EVENTS_0=CPU_CLOCK:1000000:0:1:1\nNR_CHOSEN=1\n");
  ok({"--image=" + service, "--start"});
  const Words measured = split(run_ok({service, "service", "400"}), ' ');
  ok({"--stop"});
  // In step with the timer, it would have no sample or one for each cycle: 2.5 times too many.
  const double seconds = std::stod(measured.at(0)) / 100 * std::stod(measured.at(1));
  EXPECT_NEAR(seconds_in(session(), service), seconds, 0.3 * seconds);
}

TEST_F(Coverage, JitNamesThatComeAfterTheirSamplesAreStoredStillFindThem) {
  const std::string toy = compile_with_agent("toy_jit", directory_.path());
  start({"--image=" + toy});
  Process runtime(
      {toy, "buffer", "dump", "load:0:early", "run:0:0.2", "load:0:late", "run:0:0.1", "wait"},
      options(true));
  ASSERT_TRUE(runtime.wait_for_output("waiting"));
  const std::string image = std::to_string(runtime.pid()) + ".jo";
  ok({"--dump"});
  EXPECT_EQ(seconds_in(session(), image), 0);
  ok({"--stop"});
  runtime.signal(SIGUSR1);
  runtime.wait();
  ASSERT_TRUE(eventually([&] { return seconds_in(session(), image) > 0; }));
  EXPECT_THAT(seconds_in(session(), image), about(0.3));
  EXPECT_THAT(report({"-l"}),
              ContainsRegex(" [567][0-9]\\.[0-9]+ .*early\n.* [234][0-9]\\.[0-9]+ .*late\n"));
}

TEST_F(Coverage, AContainersProgramAndItsJitCodeAreNamedAfterItHasGone) {
  SKIP_UNLESS(run({"unshare", "-mpf", "--mount-proc", "true"}).status == 0, namespaces,
              "namespaces are not allowed here");
  compile_with_agent("toy_jit", directory_.path());
  const std::string inside = "/tmp/toy-" + directory_.path().filename().string();
  start({"--image=" + inside});
  {
    const Process container({"unshare", "-mpf", "--kill-child", "--mount-proc", "sh", "-ec", R"(
        mount --no-mtab -t tmpfs none /tmp; cp toy_jit "$0"; export LD_LIBRARY_PATH=.
        exec "$0" map load:0:compiled_inside run:0:0.1 call:0:100)",
                             inside},
                            options());
    ASSERT_TRUE(samples_arrive_in(inside));
  }
  ok({"--shutdown"});
  EXPECT_THAT(run_ok({tool("opreport"), "--session-dir=" + session_dir_, "-l"}),
              testing::AllOf(HasSubstr(" native_helper\n"), HasSubstr(" compiled_inside\n")));
}

TEST_F(Coverage, KernelThreadsAreApplicationsOfTheirOwn) {
  cpu_set_t allowed;
  ASSERT_EQ(sched_getaffinity(0, sizeof allowed, &allowed), 0);
  SKIP_UNLESS(CPU_COUNT(&allowed) >= 2, processor, "it takes two CPUs");
  SKIP_UNLESS(try_read_file("/proc/2/comm") == "kthreadd\n", kernel,
              "kernel threads are hidden here");
  ok({"--event=CONTEXT_SWITCHES:1", "--separate=kernel", "--start"});
  EXPECT_TRUE(eventually([&] {
    // A task that is running is moved off its CPU by that CPU's migration thread.
    for (int cpu = 0; cpu < CPU_SETSIZE; ++cpu) {
      cpu_set_t one;
      CPU_ZERO(&one);
      CPU_SET(cpu, &one);
      if (CPU_ISSET(cpu, &allowed)) sched_setaffinity(0, sizeof one, &one);
    }
    sched_setaffinity(0, sizeof allowed, &allowed);
    ok({"--dump"});
    return testing::Value(report({"--long-filenames"}),
                          ContainsRegex("\n +[0-9]+ +[0-9.e-]+ migration/[0-9]+\n"));
  }));
}

TEST_F(Coverage, VmlinuxNamesTheKernelIfItIsTheRunningBuild) {
  const std::string notes = try_read_file("/sys/kernel/notes").value_or("");
  const size_t note = notes.find(std::string_view("\x14\0\0\0\3\0\0\0GNU\0", 12));
  SKIP_UNLESS(note != std::string::npos, kernel, "the kernel shows no build ID");
  SKIP_UNLESS(read_file("/proc/sys/kernel/kptr_restrict") != "2\n", kernel, "addresses are hidden");
  write_file(directory_ / "kernel.s", R"(
      .globl _text, _stext, all_of_the_kernel
      .type all_of_the_kernel, %function
      .size all_of_the_kernel, 0x2000000 - 16
      _text: _stext: .skip 16
      all_of_the_kernel: .skip 0x2000000 - 16
  )");
  const auto link = [&](const std::string& name, const std::string& build_id) {
    run_ok({"gcc", "-nostdlib", "-static", "-e_text", "-Wl,--build-id=0x" + build_id, "kernel.s",
            "-o", name},
           options());
  };
  link("vmlinux", to_hex(notes.substr(note + 12, 20)));
  const std::string settings = read_file(config_dir_ + "/daemonrc");
  EXPECT_THAT(opcontrol({"--vmlinux=" + workload()}).err, HasSubstr("is not the running kernel"));
  EXPECT_EQ(read_file(config_dir_ + "/daemonrc"), settings);

  start({"--vmlinux=vmlinux"});
  run_ok({"dd", "if=/dev/urandom", "of=/dev/null", "bs=1M", "count=20"});
  ok({"--stop"});
  EXPECT_THAT(report({"-l", directory_ / "vmlinux"}), HasSubstr(" all_of_the_kernel\n"));
}

TEST_F(Coverage, TimeSelectsWhatRanThen) {
  const std::string early = compile("named_spin.c", directory_ / "early", {"-DNAME=ran_early"});
  const std::string late = compile("named_spin.c", directory_ / "late", {"-DNAME=ran_late"});
  start({"--image=" + early + "," + late});
  run_ok({early});
  const uint64_t between_s = wall_clock_ns() / kSecondNs + 1;
  ASSERT_TRUE(eventually([&] { return wall_clock_ns() > between_s * kSecondNs + kSecondNs / 10; }));
  run_ok({late});
  ok({"--dump"});
  const auto only = [](const char* wanted, const char* other) {
    return testing::AllOf(HasSubstr(wanted), Not(HasSubstr(other)));
  };
  EXPECT_THAT(report({"-l", fmt::format("time:..@{}", between_s)}), only("ran_early", "ran_late"));
  EXPECT_THAT(report({"-l", fmt::format("time:@{}..", between_s)}), only("ran_late", "ran_early"));
}

TEST_F(Coverage, NodeRunByAnOrdinaryUserIsNamed) {
  SKIP_UNLESS_INSTALLED("node");
  SKIP_UNLESS(run({"node", "--version"}, options(true)).status == 0, environment,
              "node is root's alone");
  std::filesystem::copy_file(source_path("tests/workloads/hot.js"), directory_ / "hot.js");
  start({"--separate=lib"});
  const JitLitter node(
      run_ok({"node", "--perf-basic-prof", "--no-turbo-inlining", "hot.js"}, options(true)));
  ok({"--stop"});
  EXPECT_THAT(split(report({"-ln", "tgid:" + node.pid()}), '\n').at(0), HasSubstr("hotFunction"));
}

}  // namespace
}  // namespace op::test
