#include <sys/wait.h>

#include <map>
#include <set>

#include "tests/e2e/operf/recording.h"

namespace op::test {
namespace {

using Attribution = OperfTest;

// 4,000 samples for each second of CPU time, on any machine.
constexpr char kTimer[] = "--events=CPU_CLOCK:250000";

TEST_F(Attribution, AnOrdinaryUserReadsA75To25SplitWithNoOptions) {
  SKIP_UNLESS_SAMPLING(true);
  const Result result = run(operf({lifecycles(), "split"}), {.unprivileged = true});
  ASSERT_EQ(result.status, 0) << result;
  const double heavy = samples_of("heavy");
  EXPECT_NEAR(100 * heavy / (heavy + samples_of("light")), std::stod(result.out), 3);
  const Metric event = session().info.metrics.at(0);
  EXPECT_EQ(event.name == "CPU_CLOCK", result.err.find("CPU_CLOCK") != std::string::npos) << result;
  EXPECT_EQ(!event.kernel, result.err.find("user space only") != std::string::npos) << result;
  EXPECT_THAT(read_file(dir_ / "data/samples/operf.log"),
              HasSubstr(format_ledger(session().info.ledger())));
}

TEST_F(Attribution, ABinaryReplacedBeforeAttachingKeepsItsOwnNames) {
  const std::string program = spinner("program", "old_fn");
  Process workload({program, "60"});
  ASSERT_TRUE(workload.wait_for_output("ready"));
  std::filesystem::rename(spinner("next", "new_fn"), program);
  run_ok(operf({pid_option(workload), "--duration=0.3"}));
  EXPECT_GT(samples_of("old_fn"), 0);
  EXPECT_EQ(samples_of("new_fn"), 0);
}

TEST_F(Attribution, TwoBuildsAtOnePathInOneRunStayApart) {
  for (const char* build_id : {"-Wl,--build-id", "-Wl,--build-id=none"}) {
    spinner("program", "old_fn", {build_id});
    spinner("next", "new_fn", {build_id});
    run_ok(operf({kTimer, "sh", "-c", "./program 0.3; mv next program; ./program 0.1"}),
           {.directory = dir_.path()});
    EXPECT_THAT(samples_of("old_fn"), IsAbout(1200)) << build_id;
    EXPECT_THAT(samples_of("new_fn"), IsAbout(400)) << build_id;
  }
}

TEST_F(Attribution, PluginsThatReuseAnAddressKeepTheirShares) {
  const Words shared{"-shared", "-fPIC"};
  const Words addresses =
      split(run_ok(operf({lifecycles(), "plugins", spinner("a.so", "work", shared),
                          spinner("b.so", "work", shared)})),
            '\n');
  ASSERT_EQ(addresses.at(0), addresses.at(1));
  EXPECT_NEAR(samples_in("a.so") / (samples_in("a.so") + samples_in("b.so")), 0.4, 0.1);
}

TEST_F(Attribution, NoSampleGoesToAStaleMappingWhenProcessRecordsAreLost) {
  const Words shared{"-shared", "-fPIC"};
  Process workload(
      {lifecycles(), "flood", spinner("a.so", "work", shared), spinner("b.so", "work", shared)});
  ASSERT_TRUE(workload.wait_for_output("ready"));
  Process recorder(operf({kTimer, pid_option(workload)}));
  ASSERT_TRUE(recorder.wait_for_output(kAttached));
  recorder.signal(SIGSTOP);
  waitpid(recorder.pid(), nullptr, WUNTRACED);
  workload.signal(SIGUSR1);
  ASSERT_TRUE(workload.wait_for_output("spun"));
  recorder.signal(SIGCONT);
  ASSERT_TRUE(eventually(
      [&] { return read_session(dir_ / "data/samples/current").info.ledger().total_lost() > 0; }));
  workload.signal(SIGUSR1);
  ASSERT_TRUE(workload.wait_for_output("again"));
  recorder.signal(SIGINT);
  EXPECT_THAT(recorder.wait().err, HasSubstr("(process records lost)"));
  EXPECT_EQ(samples_in("a.so"), 0);
  EXPECT_THAT(samples_in("b.so"), IsAbout(400));
}

TEST_F(Attribution, AContainersProgramIsNotTakenForTheHostsAtThatPath) {
  SKIP_UNLESS_INSTALLED("unshare");
  const Words container{"unshare", "-Urmpf", "--mount-proc", "sh", "-c"};
  const auto inside = [&](const std::string& script) {
    Words command = container;
    command.push_back(script);
    return command;
  };
  std::filesystem::create_directory(dir_ / "app");
  SKIP_UNLESS(run(inside("mount -t tmpfs none app"), {.directory = dir_.path()}).status == 0,
              namespaces, "this user cannot make namespaces");
  spinner("app/program", "decoy_fn");
  spinner("inner", "inner_fn");
  run_ok(operf(inside("mount -t tmpfs none app && cp inner app/program && app/program 0.4")),
         {.directory = dir_.path()});
  EXPECT_GT(samples_of("inner_fn"), 100);
  EXPECT_EQ(samples_of("decoy_fn"), 0);
}

TEST_F(Attribution, TwoEventsCountTogetherAsTheyDoApart) {
  const std::string program = lifecycles();
  run_ok(operf({"-e", "PAGE_FAULTS:100", program, "faults"}));
  EXPECT_NEAR(samples_of("touch_pages"), 100, 3);
  run_ok(operf({"-e", "CPU_CLOCK:250000,PAGE_FAULTS:100,", program, "faults"}));
  EXPECT_NEAR(samples_of("touch_pages", {"event:PAGE_FAULTS"}), 100, 3);
  EXPECT_LE(samples_of("spin", {"event:PAGE_FAULTS"}), 1);
  EXPECT_THAT(samples_of("spin", {"event:CPU_CLOCK"}), IsAbout(800));
  for (const Count& count : session().profile.counts) {
    ASSERT_EQ(count.weight, count.samples * (count.metric == 0 ? 250000 : 100));
  }
}

TEST_F(Attribution, ChildrenOfAnEarlierProcessHaveItsMappingsUntilTheyExec) {
  Process parent({lifecycles(), "children", spinner("other", "other_fn")});
  ASSERT_EQ(record_waiting(parent, {kTimer}).status, 0);
  const Ledger ledger = session().info.ledger();
  EXPECT_LT(ledger.total_lost() * 100, ledger.received) << format_ledger(ledger);
  EXPECT_THAT(samples_of("spin", {"image:lifecycles"}), IsAbout(4000));
  EXPECT_THAT(samples_of("other_fn", {"image:other"}), IsAbout(2000));
  EXPECT_EQ(samples_of("spin", {"image:other"}), 0);
}

TEST_F(Attribution, AttachingAmidChurnFindsEveryThreadOnce) {
  Process workload({lifecycles(), "workers"});
  ASSERT_TRUE(workload.wait_for_output("ready"));
  const Words events{kTimer, "--events=PAGE_FAULTS:100"};
  for (int attempt = 0; attempt < 50; ++attempt) {
    run_ok(operf({events[0], events[1], pid_option(workload), "--duration=0.001"}));
  }
  ASSERT_EQ(record_waiting(workload, events).status, 0);
  const Profile profile = session().profile;
  std::map<int32_t, uint64_t> by_worker;
  for (const Count& count : profile.counts) {
    const Context& context = profile.contexts[count.context];
    if (count.metric == 0 && context.thread_name == "worker")
      by_worker[context.tid] += count.samples;
  }
  EXPECT_EQ(by_worker.size(), 5);
  EXPECT_THAT(by_worker, testing::Each(testing::Pair(testing::_, IsAbout(400))));
}

TEST_F(Attribution, AWorkerThatOutlivesTheMainThreadIsFollowed) {
  const std::string program = lifecycles();
  run_ok(operf({kTimer, program, "orphan"}));
  EXPECT_THAT(samples_of("spin"), IsAbout(400));
  Process workload({program, "orphan-waits"});
  ASSERT_EQ(record_waiting(workload, {kTimer}).status, 0);
  EXPECT_THAT(samples_of("spin", {"image:lifecycles"}), IsAbout(400));
}

TEST_F(Attribution, SystemWideCoversAProcessThatWasAlreadyRunning) {
  SKIP_UNLESS_SAMPLING_CPUS();
  Process workload({lifecycles(), "waits", "0.2"});
  ASSERT_TRUE(workload.wait_for_output("ready"));
  const std::string only_ours = "tgid:" + std::to_string(workload.pid());
  Process recorder(operf({kTimer, "--system-wide"}));
  ASSERT_TRUE(recorder.wait_for_output(kAttached));
  workload.signal(SIGUSR1);
  workload.wait();
  recorder.signal(SIGINT);
  ASSERT_EQ(recorder.wait().status, 0);
  EXPECT_THAT(samples_of("spin", {only_ours}), IsAbout(800));
}

TEST_F(Attribution, KernelFramesHaveSavedNamesAndJoinTheUserStack) {
  SKIP_UNLESS_SAMPLING_CPUS();
  const std::string kallsyms = try_read_file("/proc/kallsyms").value_or("");
  SKIP_UNLESS(kallsyms.find("ffff") != std::string::npos, kernel, "kernel addresses are hidden");
  run_ok(operf({"-g", kTimer, lifecycles(), "faults"}));
  const Profile profile = session().profile;
  std::set<std::string> called_by_program;
  for (const Stack& stack : profile.stacks) {
    const Frame& frame = profile.frames[stack.frame];
    const Image& image = profile.images[frame.image];
    if (image.kind != ImageKind::kernel || is_root(stack.parent)) continue;
    ASSERT_LT(frame.offset.value, 1 << 27) << "an absolute address";
    const Frame& caller = profile.frames[profile.stacks[stack.parent].frame];
    const SavedSymbol* symbol = find_saved_symbol(image, frame.lookup_offset());
    if (symbol && profile.images[caller.image].path.ends_with("/lifecycles"))
      called_by_program.insert(symbol->name);
  }
  EXPECT_THAT(called_by_program,
              testing::Contains(testing::AnyOf(HasSubstr("page_fault"), HasSubstr("el0"))));
  for (const std::string& name : called_by_program)
    EXPECT_THAT(kallsyms, HasSubstr(" " + name + "\n"));
}

TEST_F(Attribution, EachWayOfUnwindingFindsTheCallers) {
  const Words with_pointers{"-O0", "-fno-omit-frame-pointer"};
  const auto expect_callers = [&](const std::string& method, const Words& flags) {
    run_ok(operf({"--unwind=" + method, compile("split.c", dir_ / "split", flags), "0.2"}));
    const Words report{tool("opreport"), "--session-dir", dir_ / "data", "--format=folded"};
    EXPECT_THAT(run_ok(report), HasSubstr(";main;heavy ")) << method << ' ' << flags.back();
  };
  expect_callers("dwarf", {"-fomit-frame-pointer"});
  expect_callers("fp", with_pointers);

  const Words narrow{"-O0", "-fno-omit-frame-pointer", "-m32"};
  const Result built =
      run({"gcc", "-m32", source_path("tests/workloads/split.c"), "-o", dir_ / "narrow"});
  SKIP_UNLESS_X86();
  SKIP_UNLESS(built.status == 0, toolchain, "gcc cannot build 32-bit programs here");
  SKIP_UNLESS(run({"sh", "-c", "./narrow 0"}, {.directory = dir_.path()}).status == 0, kernel,
              "it does not run 32-bit programs");
  expect_callers("dwarf", narrow);
  expect_callers("fp", narrow);
}

}  // namespace
}  // namespace op::test
