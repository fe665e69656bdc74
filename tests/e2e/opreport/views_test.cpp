#include "libop/base/text.h"
#include "tests/e2e/opreport/made_session.h"

namespace op::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::Not;
using Views = MadeSession;

const std::vector<MadeSamples> kRecursive = {{{"main", "fib", "fib", "fib"}, 50},
                                             {{"main", "even", "odd", "even", "odd"}, 30},
                                             {{"main", "fib", "leaf"}, 20}};

TEST_F(Views, SummaryHasOProfilesLayout) {
  record({{{"f"}, 60}, {{"k:read"}, 20}, {.stack = {"g"}, .samples = 20, .application = "/bin/b"}});
  EXPECT_EQ(report({}),
            "CPU: AMD64 generic, speed 2000 MHz (estimated)\n"
            "Counted CPU_CLOCK events (time) with a unit mask of 0x00 (No unit mask) count 1000\n"
            "   CPU_CLOCK:1000|\n  samples|      %|\n------------------\n"
            "       80 80.0000 demo\n"
            "\t   CPU_CLOCK:1000|\n\t  samples|      %|\n\t------------------\n"
            "\t       60 75.0000 demo\n"
            "\t       20 25.0000 kallsyms\n"
            "       20 20.0000 b\n");
  EXPECT_THAT(rows({"-%", "-f", "-t", "50%"}),
              ElementsAre("80 80.0000 /bin/demo", "\t 60 60.0000 /bin/demo",
                          "\t 20 20.0000 /proc/kallsyms"));
}

TEST_F(Views, TinySharesUseAnExponent) {
  record({{{"f"}, 999'999}, {{"g"}, 1}});
  EXPECT_THAT(rows({"-l"}), ElementsAre("999999 99.9999 f", "1 1.0e-04 g"));
}

TEST_F(Views, RecursionCountsOncePerSample) {
  record(kRecursive);
  EXPECT_THAT(
      rows({"-l", "--inclusive"}),
      ElementsAre("0 0 100 100.000 main", "50 50.0000 70 70.0000 fib", "30 30.0000 30 30.0000 odd",
                  "0 0 30 30.0000 even", "20 20.0000 20 20.0000 leaf"));
  EXPECT_THAT(
      rows({"-c", "-%", "-i", "fib,odd"}),
      ElementsAre("  50 50.0000 fib", "  70 70.0000 main", "50 50.0000 fib", "  50 50.0000 fib",
                  "  50 50.0000 fib [self]", "  20 20.0000 leaf", "  30 30.0000 even",
                  "30 30.0000 odd", "  30 30.0000 even", "  30 30.0000 odd [self]"));
}

TEST_F(Views, WithoutStacksTheCallGraphHasOnlySelfBlocks) {
  record({{{"f"}, 40}});
  EXPECT_THAT(rows({"-c"}), ElementsAre("40 100.000 f", "  40 100.000 f [self]"));
  EXPECT_THAT(report({"--tree"}), HasSubstr("operf -g"));
}

TEST_F(Views, TreeIndentsCalleesAndHonoursThreshold) {
  record(kRecursive);
  EXPECT_EQ(report({"--tree", "-n", "-t", "40"}),
            "100      100.000  0              0  demo        main\n"
            "70       70.0000  0              0  demo          fib\n"
            "50       50.0000  0              0  demo            fib\n"
            "50       50.0000  50       50.0000  demo              fib\n");
  EXPECT_THAT(rows({"--tree=callers", "-t", "25"}),
              ElementsAre("50 50.0000 demo fib", "50 50.0000 demo fib", "50 50.0000 demo fib",
                          "50 50.0000 demo main", "30 30.0000 demo odd", "30 30.0000 demo even",
                          "30 30.0000 demo odd", "30 30.0000 demo even", "30 30.0000 demo main"));
}

TEST_F(Views, TreesStartAtIncludedFunctions) {
  record(kRecursive);
  EXPECT_THAT(rows({"--tree", "-i", "fib", "-%"}),
              ElementsAre("70 70.0000 0 0 demo fib", "50 50.0000 0 0 demo fib",
                          "50 50.0000 50 50.0000 demo fib", "20 20.0000 20 20.0000 demo leaf"));
  EXPECT_THAT(rows({"--tree=callers", "-i", "fib", "-%"}),
              ElementsAre("70 70.0000 50 50.0000 demo fib", "50 50.0000 50 50.0000 demo fib",
                          "50 50.0000 50 50.0000 demo fib", "50 50.0000 50 50.0000 demo main",
                          "20 20.0000 0 0 demo main"));
}

TEST_F(Views, FoldedHasOneLineForEachStack) {
  record({{{"main", "a;b"}, 70},
          {.stack = {"main", "a;b"}, .samples = 27, .tid = 11},
          {{"...", "deep", "k:read"}, 3}});
  const std::string expected = "demo;[truncated];deep;read 3\ndemo;main;a:b 97\n";
  EXPECT_EQ(report({"--format=folded"}), expected);
  EXPECT_EQ(report({"-o", "out.folded"}), "");
  EXPECT_EQ(read_file(directory_ / "out.folded"), expected);
  EXPECT_THAT(report({"--format=folded", "--separate=tid"}),
              HasSubstr("demo;tid:11;main;a:b 27\n"));
}

TEST_F(Views, ThresholdKeepsWhatIsHotInAnyEvent) {
  record({{{"spin"}, 99}, {{"touch"}, 1}, {.stack = {"touch"}, .samples = 50, .event = 1}});
  EXPECT_THAT(rows({"-l", "-t", "10"}),
              ElementsAre("99 99.0000 0 0 spin", "1 1.0000 50 100.000 touch"));
}

TEST_F(Views, SharesFollowWeightAndTheHeadingSaysSo) {
  record({{{"f"}, 80}, {{"g"}, 20}});
  EXPECT_THAT(report({"-l"}), Not(HasSubstr("weight")));
  record({{.stack = {"f"}, .samples = 80, .period = 1},
          {.stack = {"g"}, .samples = 20, .period = 12}});
  EXPECT_THAT(rows({"-l"}), ElementsAre("20 75.0000 g", "80 25.0000 f"));
  EXPECT_THAT(report({"-l"}), HasSubstr("percentages follow weight"));
  EXPECT_EQ(report({"--format=folded"}), "demo;f 25\ndemo;g 75\n");
}

TEST_F(Views, SymbolListsTakeMangledOrPlainNamesAndGlobs) {
  record({{{"_ZN2ns1fEil"}, 30}, {{"g1"}, 20}, {{"g2"}, 20}});
  for (const char* name : {"_ZN2ns1fEil", "ns::f(int, long)", "ns::f", "ns::*"}) {
    EXPECT_THAT(rows({"-l", "-i", name}), ElementsAre("30 100.000 ns::f(int, long)")) << name;
  }
  EXPECT_THAT(rows({"-l", "-i", "g?", "-e", "g1"}), ElementsAre("20 100.000 g2"));
}

TEST_F(Views, ATemplatesPlainNameTakesAllItsInstances) {
  record({{{"_Z3fibIlET_S0_"}, 30}, {{"_Z3fibIiET_S0_"}, 10}, {{"fibre"}, 20}});
  EXPECT_THAT(rows({"-l", "-i", "fib"}),
              ElementsAre("30 75.0000 long fib<long>(long)", "10 25.0000 int fib<int>(int)"));
}

TEST_F(Views, DifferenceKeepsNamesakesApart) {
  // Both are step(), as the static functions of two files would be.
  const MadeSamples first{{"_Z4stepv"}, 20};
  const MadeSamples second{{"_Z4stepv", "_ZL4stepv"}, 20};
  record({second, {{"g"}, 20}});
  record({first, second});
  EXPECT_THAT(rows({"-lw", "{", "session:previous", "}", "{", "}"}),
              ElementsAre("00003000 20 --- --- g", "00001000 20 50.0000 +++ step()",
                          "00002000 20 50.0000 0 step()"));
}

TEST_F(Views, SavedJitCodeIsDisassembledEvenFromAnArchive) {
  SKIP_UNLESS_X86();
  recording_.machine.architecture = "x86_64";
  record({{{"f"}, 30}, {{"g"}, 10}});
  const std::string archive = directory_ / "archive";
  run_ok({tool("oparchive"), "--session-dir=" + directory_ / "", "-o", archive});
  EXPECT_THAT(run_ok({tool("opannotate"), "-a", "--objdump-params=-l", "archive:" + archive}),
              testing::AllOf(HasSubstr("<f>: /* f total:     30 75.0000 */"),
                             testing::ContainsRegex(":/src/demo.c:11\n +: +1004:\tnop"),
                             testing::ContainsRegex("30 75.0000 : +1008:\tnop")));
}

TEST_F(Views, DifferenceMatchesFunctionsOfRenamedPrograms) {
  record({{{"same"}, 50}, {{"gone"}, 50}, {{"grew"}, 100}});
  record(
      {{{"new"}, 10, "/new/demo2"}, {{"same"}, 50, "/new/demo2"}, {{"grew"}, 140, "/new/demo2"}});
  const Words both = {"-l", "{", "session:previous", "}", "{", "}"};
  EXPECT_THAT(rows(both), ElementsAre("140 70.0000 +40.0000 grew", "50 --- --- gone",
                                      "50 25.0000 0 same", "10 5.0000 +++ new"));
  EXPECT_THAT(rows({"-l", "-t", "50", "{", "session:previous", "}", "{", "}"}),
              ElementsAre("50 --- --- gone", "10 5.0000 +++ new"));
  record({{.stack = {"same"}, .samples = 50, .event = 1}});
  EXPECT_THAT(refusal(both), HasSubstr("different events"));
}

TEST_F(Views, ADifferenceOfUnequalTotalsPointsToOpdiff) {
  const Words both = {"-ln", "{", "session:previous", "}", "{", "}"};
  record({{{"same"}, 50}, {{"faster"}, 150}});
  record({{{"same"}, 50}, {{"faster"}, 50}});
  const Result result = try_report(both);
  EXPECT_THAT(result.out, testing::ContainsRegex("\\+100.0+ +same\n"));
  EXPECT_THAT(result.err,
              testing::AllOf(HasSubstr("CPU_CLOCK changed by -50%"), HasSubstr("opdiff")));
  record({{{"same"}, 50}, {{"faster"}, 55}});
  EXPECT_EQ(try_report(both).err, "");
}

TEST_F(Views, HostileNamesStayText) {
  record({{{"a\x1b[2J\nb\xff"}, 30, "/bin/<x>\a&"}});
  for (const char* view : {"-f", "-l", "-d", "-c", "--tree", "--format=folded", "-X"}) {
    const std::string text = report({view});
    EXPECT_EQ(text.find_first_of("\x1b\a\xff"), std::string::npos) << view;
    EXPECT_THAT(text, Not(HasSubstr("\nb")));
  }
}

TEST_F(Views, RealStacksShowInlinedAndRecursiveCalls) {
  SKIP_UNLESS_SAMPLING();
  const std::string program = compile("inlined_recursion.c", directory_ / "program", {"-g"});
  run_ok({tool("operf"), "-g", "-e", "CPU_CLOCK:1000000:0:0:1", "-d", directory_ / "", program});
  EXPECT_THAT(try_report({"--format=folded"}).out, HasSubstr(";main;descend;descend;descend "));
  EXPECT_THAT(try_report({"--format=folded", "--inline"}).out,
              HasSubstr(";main;descend;descend;descend;churn "));
  EXPECT_THAT(try_report({"--tree", "--inline"}).out, HasSubstr(" churn [inlined]\n"));
  const Words row = split(try_report({"-n", "--inclusive", "-%", "-i", "descend"}).out, ' ');
  ASSERT_GE(row.size(), 5u);
  EXPECT_THAT(parse_real(row[3]).value_or(0), testing::AllOf(testing::Gt(90), testing::Le(100)));
}

}  // namespace
}  // namespace op::test
