// Real recordings of programs that measure themselves.
#include <chrono>
#include <map>
#include <sstream>

#include "tests/e2e/opdiff/comparison.h"

namespace op::test {
namespace {

using testing::Contains;
using testing::HasSubstr;

// So that chance alone does not fail a test one time in twenty.
constexpr char kVerySure[] = "--confidence=99.9%";

class Live : public ComparisonTest {
 protected:
  using Milliseconds = std::map<std::string, double>;

  // Gives the mean time of each function, by the program's own clock.
  Milliseconds record_five(const std::string& side, const std::string& event,
                           const Words& milliseconds) const {
    constexpr int kRuns = 6;
    Words command = {"-d", side, "-g", "-e", event, "--repeat=" + std::to_string(kRuns), "./five"};
    command.insert(command.end(), milliseconds.begin(), milliseconds.end());
    const Result result = run_tool("operf", command);
    EXPECT_EQ(result.status, 0) << result;
    Milliseconds means;
    std::istringstream lines(result.out);
    std::string name;
    for (double taken = 0; lines >> name >> taken;) means[name] += taken / kRuns;
    return means;
  }

  void record_build(const std::string& side, const Words& flags) const {
    compile("rebuilt.cpp", directory / (side + "_program"), flags);
    const Result result = run_tool("operf", {"-d", side, "-g", "./" + side + "_program"});
    ASSERT_EQ(result.status, 0) << result;
  }
};

TEST_F(Live, OneSlowerFunctionOfFiveComesFirstAndAlone) {
  SKIP_UNLESS_SAMPLING();
  compile("five_functions.c", directory / "five", {"-g"});
  // The program's clock includes the kernel's time to preempt it, which beside a neighbour that
  // wakes often can be a quarter of a run. A function's total has that too.
  constexpr char kWithKernel[] = "CPU_CLOCK:250000";
  const Milliseconds before = record_five("a", kWithKernel, {"20", "120", "20", "20", "20"});
  const Milliseconds after = record_five("b", kWithKernel, {"20", "156", "20", "20", "20"});
  const nlohmann::json report = compare({kVerySure, "a", "b"});
  const nlohmann::json& first = report["rows"][0];
  const double truth = after.at("parse") - before.at("parse");
  EXPECT_EQ(first["symbol"], "parse");
  EXPECT_EQ(first["total_significant"], true) << first;
  EXPECT_NEAR(first["total_change"], truth, truth / 10);
  for (const char* name : {"load", "check", "solve", "print"}) {
    EXPECT_EQ(row(report, name)["significant"], false) << row(report, name);
    EXPECT_EQ(row(report, name)["total_significant"], false) << row(report, name);
  }
  EXPECT_EQ(opdiff({"--fail-above=5%", "a", "b"}).status, 3);
}

TEST_F(Live, OneFasterFunctionMakesNothingSlower) {
  SKIP_UNLESS_SAMPLING();
  compile("five_functions.c", directory / "five", {"-g"});
  // The kernel's work for other programs may really grow between the two.
  constexpr char kUserMode[] = "CPU_CLOCK:250000:0:0:1";
  record_five("a", kUserMode, {"10", "100", "10", "10", "10"});
  record_five("b", kUserMode, {"10", "10", "10", "10", "10"});
  const nlohmann::json report = compare({kVerySure, "a", "b"});
  EXPECT_EQ(row(report, "parse")["significant"], true);
  for (const nlohmann::json& each : report["rows"]) {
    EXPECT_FALSE(each["significant"] && each["change"] > 0) << each;
    EXPECT_FALSE(each["total_significant"] && each["total_change"] > 0) << each;
  }
  EXPECT_EQ(opdiff({"--fail-above=5%", "-i", "load,check,solve,print", "a", "b"}).status, 0);
}

TEST_F(Live, ABuildThatFailsDoesNotPassForAFastOne) {
  SKIP_UNLESS_SAMPLING();
  compile("five_functions.c", directory / "five");
  run_tool("operf", {"-d", "a", "sh", "-c", "./five 20 20 20 20 20"});
  run_tool("operf", {"-d", "b", "sh", "-c", "./five 5 5 5 5 5; exit 1"});
  const Result result = opdiff({"--fail-above=5%", "a/samples", "b"});
  EXPECT_EQ(result.status, 1);
  EXPECT_THAT(result.err, HasSubstr("cannot judge b, whose command failed"));
  EXPECT_EQ(compare({"a", "a", "time:0.01s.."})["per"], "second");
}

TEST_F(Live, CostsPerSecondLeaveOutAPause) {
  SKIP_UNLESS_SAMPLING();
  compile("five_functions.c", directory / "five");
  const auto start = std::chrono::steady_clock::now();
  const Result result =
      run_tool("operf", {"-d", "a", "--delay=1", "sh", "-c", "sleep 1.1; ./five 20 20 20 20 20"});
  const std::chrono::duration<double> elapsed = std::chrono::steady_clock::now() - start;
  ASSERT_EQ(result.status, 0) << result;
  const double per_run = compare({"a", "a"})["total"]["after"];
  const double per_second = compare({"--per=second", "a", "a"})["total"]["after"];
  EXPECT_LT(per_run / per_second, elapsed.count() - 0.99);
  EXPECT_GT(per_run / per_second, 0.1);
}

TEST_F(Live, FunctionsAndLinesPairAcrossBuilds) {
  SKIP_UNLESS_SAMPLING();
  record_build("a", {"-g"});
  record_build("b", {"-g", "-DSECOND"});
  const auto expect_on_both_sides = [](const nlohmann::json& each) {
    EXPECT_GT(each["before"], 10) << each;
    EXPECT_GT(each["after"], 10) << each;
  };
  const nlohmann::json report = compare({"a", "b"});
  for (const char* name : {"cloned()", "app::rusty", "main::{lambda()#*}::operator()() const"}) {
    expect_on_both_sides(row(report, name));
  }
  EXPECT_EQ(row(report, "helper")["after"], 0);
  expect_on_both_sides(row(compare({"--inline", "a", "b"}), "helper"));

  const nlohmann::json lines = compare({"--lines=cloned", "a", "b"});
  std::vector<std::pair<int, int>> busy;
  for (const nlohmann::json& each : lines["rows"]) {
    if (each["before"] > 10 && each["after"] > 10) {
      busy.emplace_back(each["line_before"], each["line_after"]);
    }
  }
  EXPECT_THAT(busy, testing::UnorderedElementsAre(std::pair(16, 110), std::pair(17, 111)));
}

TEST_F(Live, OneStrippedBuildKeepsItsFunctionsApartWhicheverOfThemRan) {
  SKIP_UNLESS_SAMPLING();
  compile("half_exported.c", directory / "half", {"-s", "-rdynamic"});
  for (const char* side : {"hidden", "exported"}) {
    ASSERT_EQ(run_tool("operf", {"-d", side, "./half", side}).status, 0);
  }
  EXPECT_THAT(opdiff({"hidden", "exported"}).err, testing::Not(HasSubstr("only one side")));
  const nlohmann::json exported = row(compare({"hidden", "exported"}), "exported");
  EXPECT_EQ(exported["before"], 0);
  EXPECT_GT(exported["after"], 10);
}

TEST_F(Live, ABinaryWithNamesOnOneSideIsComparedAsAWhole) {
  SKIP_UNLESS_SAMPLING();
  record_build("a", {"-s"});
  record_build("b", {});
  EXPECT_THAT(opdiff({"a", "b"}).err, HasSubstr("only one side has the names of b_program"));
  const nlohmann::json report = compare({"a", "b"});
  EXPECT_THAT(symbols(report), testing::Not(Contains("cloned()")));
  EXPECT_GT(row(report, "(all functions)")["before"], 90);
  EXPECT_GT(row(report, "(all functions)")["after"], 90);
}

}  // namespace
}  // namespace op::test
