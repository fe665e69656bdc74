#include "tests/e2e/counting/counting.h"

namespace op::test {
namespace {

TEST(WithoutPmu, AnOrdinaryUserGetsTheTimerAndIsToldSo) {
  SKIP_UNLESS_SAMPLING(true);
  SKIP_UNLESS(!kernel_counts_cycles(), no_pmu, "this machine has a PMU");
  const TempDir dir;
  const RunOptions user{.directory = dir.path(), .unprivileged = true};
  EXPECT_THAT(run_ok(call("ophelp", {}), user), HasSubstr("no hardware performance counters"));
  EXPECT_THAT(run_ok(call("ophelp", {"-d"}), user), testing::StartsWith("CPU_CLOCK:"));
  for (const char* name : {"ocount", "operf"}) {
    const Result fallback = run(call(name, {"true"}), user);
    EXPECT_EQ(fallback.status, 0) << fallback;
    EXPECT_THAT(fallback.err, HasSubstr("using the CPU_CLOCK timer"));
    EXPECT_THAT(run(call(name, {"-e", "CYCLES", "touch", "ran"}), user),
                AllOf(FailsWith("no hardware performance counters"), FailsWith("CPU_CLOCK")));
    EXPECT_FALSE(std::filesystem::exists(dir / "ran"));
  }
}

class WithPmu : public testing::Test {
 protected:
  void SetUp() override { SKIP_UNLESS(kernel_counts_cycles(), pmu, "this machine has no PMU"); }

  TempDir dir_;
};

TEST_F(WithPmu, CountsTheInstructionsOfAKnownLoop) {
  const auto result = counted({"-e", "INSTRUCTIONS:u", compile("known_loop.c", dir_ / "loop")});
  SKIP_UNLESS(result["events"][0]["scaled"] != true, pmu, "something else has the counters");
  EXPECT_NEAR(count_in(result), 2e8, 4e6);
}

TEST_F(WithPmu, TheDefaultEventFindsTheHotFunction) {
  SKIP_UNLESS(kernel_samples_cycles(), pmu, "this machine's counters cannot take samples");
  const RunOptions here{.directory = dir_.path()};
  const Result recording = run(call("operf", {compile("split.c", dir_ / "split")}), here);
  ASSERT_EQ(recording.status, 0) << recording;
  EXPECT_EQ(recording.err.find("CPU_CLOCK"), std::string::npos) << recording;
  EXPECT_THAT(run_ok(call("opreport", {"-l"}), here), ContainsRegex("symbol name\n[^\n]+ heavy\n"));
}

TEST(CheckPerfevents, AgreesWithTheKernel) {
  for (const bool unprivileged : {false, true}) {
    const bool may_sample = why_sampling_fails(unprivileged).empty();
    const Result quiet = run(call("op-check-perfevents", {}), {.unprivileged = unprivileged});
    EXPECT_EQ(quiet.status, may_sample ? 0 : 1);
    EXPECT_EQ(quiet.out + quiet.err, "");
  }
  const std::string text = run(call("op-check-perfevents", {"-v"})).out;
  const auto says = [](const char* subject, bool yes) {
    return ContainsRegex(fmt::format("{}: +{}", subject, yes ? "yes" : "no: "));
  };
  EXPECT_THAT(text, says("Your own programs", why_sampling_fails().empty()));
  EXPECT_THAT(text, says("The whole system", may_sample_cpus()));
  if (!kernel_counts_cycles()) {
    EXPECT_THAT(text, says("Hardware events", false));
  }
  EXPECT_THAT(run_ok(call("op-check-perfevents", {"--help"})), HasSubstr("-v, --verbose"));
}

}  // namespace
}  // namespace op::test
