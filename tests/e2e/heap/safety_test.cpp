#include <fmt/core.h>
#include <sys/stat.h>

#include <csignal>

#include "tests/e2e/heap/heap_fixture.h"

namespace op::test {
namespace {

class HeapSafety : public HeapTest {
 protected:
  // Waits until `awkward served` is ready, and gives its pid.
  pid_t pid_of_served(const Process& recorder) const {
    EXPECT_TRUE(recorder.wait_for_output("ready"));
    const std::string children =
        read_file(fmt::format("/proc/{0}/task/{0}/children", recorder.pid()));
    return std::stoi(children);
  }
  Words served() const {
    return command("operf",
                   {"--heap=1", "--flush-interval=0.1", workload("awkward.cpp"), "served"});
  }
};

TEST_F(HeapSafety, AProgramMayAllocateAnywhere) {
  const Result result = record("--heap=1", {workload("awkward.cpp", {"-Wl,-z,now"}), "everywhere"});
  ASSERT_EQ(result.status, 0) << result;
  ByFunction unfreed = amounts(heap::kUnfreedBytes);
  for (const char* name :
       {"before_main", "in_static_destructor", "in_thread_destructor", "in_key_destructor",
        "on_small_stack", "on_signal_stack", "without_descriptors"}) {
    EXPECT_EQ(unfreed[name], 1000U) << name;
  }
  EXPECT_EQ(unfreed["in_coroutine"], 2000U);
  EXPECT_EQ(unfreed["after_fork"], 5000U);
  EXPECT_EQ(ledger().total_lost(), 0U);
}

TEST_F(HeapSafety, NewStillThrowsAndCallsItsHandler) {
  const std::string program = workload("awkward.cpp");
  for (const char* library : {"", "libjemalloc.so.2"}) {
    SKIP_UNLESS(has_library(library), program, std::string(library) + " is not installed");
    const Result result = record("--heap=1", {program, "exhausted"}, library);
    EXPECT_EQ(result.status, 0) << library << result;
    EXPECT_EQ(amounts(heap::kUnfreedBytes)["before_end"], 1000U) << library;
  }
}

TEST_F(HeapSafety, AProgramsOwnOperatorsStayInCharge) {
  const Result result = record("--heap=1", {workload("replaced_new.cpp")});
  EXPECT_EQ(result.status, 0) << result;
  EXPECT_EQ(amounts(heap::kAllocatedBytes)["main"], 52U);
}

TEST_F(HeapSafety, ACProgramMayLoadCpp) {
  const std::string library =
      compile("heap/plug_in.cpp", dir_ / "plug_in.so", {"-shared", "-fPIC"});
  run_ok({"gcc", "-xc", source_path("tests/workloads/heap/plug_in.cpp"), "-o", dir_ / "host"});
  const Result result = record("--heap=1", {dir_ / "host", library});
  EXPECT_EQ(result.status, 0) << result;
  EXPECT_EQ(amounts(heap::kAllocatedBytes)["in_plug_in"], 1200U);
  EXPECT_EQ(amounts(heap::kUnfreedBytes)["in_plug_in"], 700U);
}

TEST_F(HeapSafety, TheUsersPreloadedLibraryIsStillUsed) {
  const std::string library =
      compile("heap/own_malloc.c", dir_ / "own_malloc.so", {"-shared", "-fPIC", "-fno-builtin"});
  const Result result = record("--heap=1", {workload("awkward.cpp"), "nothing"}, library);
  EXPECT_THAT(result.err, HasSubstr("own malloc was used"));
  EXPECT_EQ(amounts(heap::kUnfreedBytes)["before_main"], 1000U);
  EXPECT_THAT(amounts(heap::kAllocations, {"allocator:mmap"}), testing::IsEmpty());

  EXPECT_THAT(
      run(command("operf", {"--heap", "printenv", "LD_PRELOAD"}),
          {.environment = {"LD_PRELOAD=libm.so.6", "ASAN_OPTIONS=verify_asan_link_order=0"}})
          .out,
      testing::EndsWith(":libm.so.6\n"));
}

TEST_F(HeapSafety, AKilledProgramKeepsItsProfile) {
  EXPECT_EQ(record("--heap=1", {workload("awkward.cpp"), "killed"}).status, 128 + SIGKILL);
  EXPECT_EQ(amounts(heap::kUnfreedBytes)["before_end"], 1000U);
  EXPECT_EQ(counter(ledger().incidents, heap::kCalls), sum_of(amounts(heap::kAllocations)));
}

TEST_F(HeapSafety, ARunningProgramsUnfreedBlocksGoWhenTheyAreFreed) {
  Process recorder(served());
  const pid_t program = pid_of_served(recorder);
  EXPECT_TRUE(eventually([&] { return amounts(heap::kUnfreedBytes)["before_end"] == 1000; }));
  EXPECT_THAT(report({}), ContainsRegex("\nunfreed [^\n]* so far"));
  kill(program, SIGUSR1);
  EXPECT_EQ(recorder.wait().status, 0);
  ByFunction unfreed = amounts(heap::kUnfreedBytes);
  EXPECT_EQ(unfreed["before_end"], 0U);
  EXPECT_EQ(unfreed["before_main"], 1000U);
  EXPECT_EQ(amounts(heap::kPeakBytes)["before_end"], 1000U);
}

TEST_F(HeapSafety, TheProgramRunsOnWhileOperfIsStoppedAndTheLossHasAName) {
  Process recorder(served());
  const pid_t program = pid_of_served(recorder);
  recorder.signal(SIGSTOP);
  kill(program, SIGUSR1);
  EXPECT_TRUE(recorder.wait_for_output("done"));
  recorder.signal(SIGCONT);
  EXPECT_THAT(recorder.wait().err, HasSubstr(heap::kBufferFull));
  const Ledger entries = ledger();
  EXPECT_GT(counter(entries.lost, heap::kBufferFull), 1000U);
  EXPECT_EQ(entries.received, counter(entries.incidents, heap::kCalls));
  EXPECT_THAT(run(command("opreport", {})).err, HasSubstr(heap::kBufferFull));
  EXPECT_EQ(amounts(heap::kUnfreedBytes)["before_end"], 0U);
}

TEST_F(HeapSafety, AndWhenOperfIsKilled) {
  Process recorder(served());
  const pid_t program = pid_of_served(recorder);
  recorder.signal(SIGKILL);
  kill(program, SIGUSR1);
  EXPECT_TRUE(recorder.wait_for_output("done"));
}

TEST_F(HeapSafety, ScribblingOnTheSharedMemoryDoesNotHarmOperf) {
  const Result result = record("--heap", {workload("awkward.cpp"), "scribble"});
  EXPECT_EQ(result.status, 0) << result;
  EXPECT_GT(counter(ledger().lost, loss::kMalformed), 0U);
  EXPECT_EQ(run(command("opreport", {"--stats"})).status, 0);
}

TEST_F(HeapSafety, WhatCannotBeSeenIsSaid) {
  const auto refusal = [&](const Words& words) {
    const Result result = run(command("operf", words));
    EXPECT_EQ(result.status, 1) << result;
    return result.err;
  };
  EXPECT_THAT(refusal({"--heap", "--pid=" + std::to_string(getpid())}),
              HasSubstr("needs a command"));
  EXPECT_THAT(refusal({"--heap=0", "true"}), HasSubstr("is not a size"));
  const std::string fixed = workload("shares.c", {"-static"});
  EXPECT_THAT(refusal({"--heap", fixed}), HasSubstr("linked statically"));
  EXPECT_FALSE(std::filesystem::exists(dir_ / "data/samples/current"));

  EXPECT_THAT(record("--heap", {"sh", "-c", "\"$0\"; env -i true", fixed}).err,
              ContainsRegex("shares cannot be seen: it is linked statically.*"
                            "true cannot be seen: it lost LD_PRELOAD"));
  EXPECT_THAT(run(command("opreport", {})).err, HasSubstr("heap of 2 programs could not be seen"));
  EXPECT_THAT(record("--heap", {workload("own_malloc.c", {"-fno-builtin"})}).err,
              HasSubstr("has an allocator built in (malloc)"));

  SKIP_UNLESS_ROOT();
  const std::string privileged = workload("shares.c");
  ASSERT_EQ(chown(privileged.c_str(), 65534, 65534), 0);
  chmod(privileged.c_str(), 04755);
  EXPECT_THAT(refusal({"--heap", privileged}), HasSubstr("it is setuid"));
}

TEST_F(HeapSafety, AGoProgramIsRefused) {
  SKIP_UNLESS_INSTALLED("go");
  const Path root(trim(run_ok({"go", "env", "GOROOT"}, {.environment = {"HOME=" + dir_ / ""}})));
  const Result result = record("--heap", {root / "bin/gofmt"});
  EXPECT_EQ(result.status, 1);
  EXPECT_THAT(result.err, HasSubstr("it is a Go program"));
}

TEST_F(HeapSafety, AnOrdinaryUserNeedsNoPrivilege) {
  SKIP_UNLESS_SAMPLING(true);
  run_ok({tool("operf"), "--heap=1", "-d", dir_ / "data", workload("awkward.cpp"), "nothing"},
         {.directory = dir_.path(), .unprivileged = true});
  EXPECT_EQ(amounts(heap::kUnfreedBytes)["before_main"], 1000U);
}

}  // namespace
}  // namespace op::test
