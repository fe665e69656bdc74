// Sessions whose every sample is written here, so that each figure is known.
#include <map>

#include "libop/base/clock.h"
#include "libop/base/text.h"
#include "libop/session/image_traits.h"
#include "libop/session/profile_builder.h"
#include "libop/session/writing/session_writer.h"
#include "tests/e2e/opdiff/comparison.h"

namespace op::test {
namespace {

using testing::AllOf;
using testing::ContainsRegex;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::Not;
using testing::UnorderedElementsAre;

Metric clock_every(uint64_t period_ns) {
  return {.name = "CPU_CLOCK", .count = period_ns, .unit = Unit::nanoseconds, .quantity = kCpuTime};
}

struct ScriptedRun {
  std::map<std::string, uint64_t> samples;  // by stack: "main;f". Names in sys_ are the kernel's
  Metric metric = clock_every(1'000'000);
  std::string target = "./demo";
  uint64_t seconds = 1000;
  int32_t pid = 7;
};

Profile profile_of(const ScriptedRun& run, uint64_t start_ns) {
  ProfileBuilder builder;
  const ContextId context = builder.context(
      {.application = builder.image({.kind = ImageKind::task, .path = "demo"}), .pid = run.pid});
  for (const auto& [stack, samples] : run.samples) {
    StackId id = kStackRoot;
    for (const std::string& name : split(stack, ';')) {
      Image image{.kind = ImageKind::jit, .path = std::to_string(run.pid) + ".jo"};
      if (name.starts_with("sys_")) image = {.kind = ImageKind::kernel, .path = kKallsyms};
      const uint64_t start = std::hash<std::string>()(name) >> 28 << 4;
      image.symbols = {{FileOffset(start), 16, name, RuntimeAddress(start)}};
      id = builder.stack(id, builder.frame({builder.image(image), FileOffset(start + 8)}));
    }
    builder.add(Count{0, id, context, start_ns, kSecondNs, samples, samples * run.metric.count});
  }
  return std::move(builder).finish();
}

class Scripted : public ComparisonTest {
 protected:
  void record(const std::string& side, const std::vector<ScriptedRun>& runs) const {
    const SessionDirectory place(directory / side, SessionDirectory::Policy::personal);
    for (const ScriptedRun& run : runs) {
      const uint64_t start_ns = wall_clock_ns() - run.seconds * kSecondNs;
      SessionWriter writer(
          place,
          {.metrics = {run.metric},
           .run = {.recorder = "operf", .target = run.target, .start_ns = start_ns}},
          {.mode = WriterSettings::Mode::append, .compact = false});
      const Profile profile = profile_of(run, start_ns);
      const uint64_t samples = total_samples(profile);
      writer.flush(profile, {.received = samples, .attributed = samples});
      writer.finish();
    }
  }

  void record_a_slower_parser() const {
    record("a", {{{{"main;parse", 99}, {"main;solve", 200}, {"main;solve;rare", 3}}},
                 {{{"main;parse", 100}, {"main;solve", 202}}},
                 {{{"main;parse", 101}, {"main;solve", 198}}}});
    record("b", {{{{"main;parse", 129}, {"main;solve", 201}}},
                 {{{"main;parse", 130}, {"main;solve", 199}}},
                 {{{"main;parse", 131}, {"main;solve", 203}}}});
  }
};

TEST_F(Scripted, CostsArePerRunAndARunWithoutSamplesIsZero) {
  record_a_slower_parser();
  const nlohmann::json report = compare({"a", "b"});
  EXPECT_EQ(report["noise"], "runs");
  EXPECT_EQ(report["total"]["before"], 301);
  EXPECT_EQ(report["total"]["after"], 331);
  EXPECT_THAT(symbols(report), ElementsAre("parse", "rare", "solve", "main"));
  const nlohmann::json parse = row(report, "parse");
  EXPECT_EQ(parse["before"], 100);
  EXPECT_EQ(parse["change"], 30);
  EXPECT_EQ(parse["unit"], "ms");
  EXPECT_EQ(parse["significant"], true);
  EXPECT_EQ(row(report, "rare")["before"], 1);
  EXPECT_EQ(row(report, "rare")["significant"], false);
  EXPECT_EQ(row(report, "main")["total_change"], 30);
  // The runs are 302, 302, 299 and 330, 329, 334: Welch's t has 3 degrees of freedom, rounded down.
  EXPECT_NEAR(report["total"]["margin"], 3.182 * std::sqrt(3.0 / 3 + 7.0 / 3), 0.01);
  EXPECT_EQ(compare({"{", "--session-dir=a", "run:2,3", "}", "b"})["total"]["before"], 300.5);
}

TEST_F(Scripted, TextFoldsAwayWhatIsWithinNoise) {
  record_a_slower_parser();
  EXPECT_THAT(opdiff({"a", "b"}).out,
              AllOf(HasSubstr("CPU_CLOCK in ms per run.\n"), HasSubstr("the spread between runs"),
                    HasSubstr("Whole program: 301.0 -> 331.0 ms, +30.0 +/- 5.9 (+10.0%), slower"),
                    ContainsRegex("symbol\n +100.0 +130.0 +\\+30.0 [^\n]* parse\n[^\n]* main\n\n"
                                  "2 functions are within noise")));
  EXPECT_THAT(opdiff({"--all", "a", "b"}).out, ContainsRegex(" ~ [^\n]* solve\n"));
  EXPECT_THAT(opdiff({"--tree", "a", "b"}).out,
              ContainsRegex("  demo\n[^\n]*    main\n[^\n]*      parse\n\n2 call paths"));
  EXPECT_THAT(symbols(compare({"--tree", "-i", "solve", "a", "b"})),
              ElementsAre("demo", "solve", "rare"));
}

TEST_F(Scripted, OtherFormatsHaveTheSameFigures) {
  record_a_slower_parser();
  EXPECT_EQ(opdiff({"--format=folded", "a", "b"}).out,
            "demo;main;parse 100000 130000\n"
            "demo;main;solve 200000 201000\n"
            "demo;main;solve;rare 1000 0\n");
  EXPECT_THAT(opdiff({"--format=csv", "a", "b"}).out,
              ContainsRegex("^symbol,image,unit,before,after,change,margin,significant,[^\n]*\n"
                            "parse,\\[jit\\],ms,100.0,130.0,30.0,[0-9.]+,true,"));
  ASSERT_EQ(opdiff({"-o", "summary.md", "a", "b"}).status, 0);
  EXPECT_THAT(read_file(directory / "summary.md"), HasSubstr("\n| 100.0 | 130.0 | +30.0 | "));
}

TEST_F(Scripted, NamesStayText) {
  const std::string name = "=a|<b>,\"\x1b[2J";
  record("a", {{{{name, 100}}}});
  record("b", {{{{name, 900}}}});
  EXPECT_THAT(opdiff({"--format=csv", "a", "b"}).out, HasSubstr("\n\"'=a|<b>,\"\"\\x1b[2J\","));
  EXPECT_THAT(opdiff({"--format=markdown", "a", "b"}).out, HasSubstr("=a\\|\\<b\\>,"));
  EXPECT_THAT(opdiff({"a", "b"}).out, Not(HasSubstr("\x1b")));
}

TEST_F(Scripted, RecursionCountsOnceInATotal) {
  record("a", {{{{"main;f;g;f", 100}, {"main;f", 10}}}});
  record("b", {{{{"main;f;f;f", 300}}}});
  const nlohmann::json f = row(compare({"a", "b"}), "f");
  EXPECT_EQ(f["total_before"], 110);
  EXPECT_EQ(f["total_after"], 300);
}

TEST_F(Scripted, TheGateNeedsARiseBeyondBothTheLimitAndNoise) {
  record_a_slower_parser();
  const Result failed = opdiff({"--fail-above=5%", "a", "b"});
  EXPECT_EQ(failed.status, 3);
  EXPECT_THAT(failed.err, HasSubstr("Over the limit of 5%: the whole program"));
  const Result doubtful = opdiff({"--fail-above=9%", "a", "b"});
  EXPECT_EQ(doubtful.status, 0);
  EXPECT_THAT(doubtful.err, HasSubstr("More runs would tell"));
  EXPECT_EQ(opdiff({"--fail-above=0%", "b", "a"}).status, 0);
  EXPECT_EQ(opdiff({"--fail-above=15%", "a", "b"}).status, 0);
  EXPECT_EQ(opdiff({"--fail-above=15%", "-i", "solve", "a", "b"}).status, 0);
  EXPECT_EQ(opdiff({"--fail-above=15%", "-i", "solve,parse", "a", "b"}).status, 3);
  EXPECT_EQ(opdiff({"--fail-above=5%", "-i", "solve", "a", "b"}).status, 3);
  const Result misspelt = opdiff({"--fail-above=15%", "-i", "solve,pasre", "a", "b"});
  EXPECT_EQ(misspelt.status, 1);
  EXPECT_THAT(misspelt.err, HasSubstr("no function \"pasre\""));
}

TEST_F(Scripted, EveryWayToNameRunningProcessesIsAService) {
  int number = 0;
  for (const char* target :
       {"pids 7, 8", "pid 7, with children", "processes named nginx", "cgroup web.service"}) {
    const std::string side = "side" + std::to_string(++number);
    record(side, {{.samples = {{"f", 100}}, .target = target}});
    EXPECT_EQ(compare({"--no-command-lines", side, side})["per"], "second") << target;
  }
}

TEST_F(Scripted, ArgumentsCanBeLeftOutAndNoFigureChanges) {
  record("a", {{.samples = {{"f", 100}}, .target = "./demo hunter2"}, {.target = "./demo idle"}});
  record("b", {{.samples = {{"f", 150}}, .target = "./demo hunter2"}});
  EXPECT_THAT(opdiff({"a", "b"}).out, HasSubstr("hunter2"));
  for (const char* format : {"--format=text", "--format=json", "--format=flamegraph"}) {
    EXPECT_THAT(opdiff({"--no-command-lines", format, "a", "b"}).out,
                AllOf(HasSubstr("./demo"), Not(HasSubstr("hunter2"))));
  }
  EXPECT_EQ(compare({"--no-command-lines", "a", "b"})["total"]["change"], 50);
}

TEST_F(Scripted, ServicesArePerSecondAndWorkDivides) {
  record("a", {{.samples = {{"f", 10'000}}, .target = "pid 7", .seconds = 10'000}});
  record("b", {{.samples = {{"f", 30'000}}, .target = "pid 8", .seconds = 30'000, .pid = 8}});
  const nlohmann::json report = compare({"a", "b"});
  EXPECT_EQ(report["per"], "second");
  EXPECT_EQ(report["noise"], "sampling");
  EXPECT_NEAR(row(report, "f")["before"], 1, 0.01);
  EXPECT_NEAR(row(report, "f")["after"], 1, 0.01);
  EXPECT_EQ(row(report, "f")["significant"], false);
  EXPECT_EQ(compare({"--per=run", "a", "b"})["total"]["change"], 20'000);
  EXPECT_EQ(compare({"--per=100,200", "a", "b"})["total"]["change"], 50);
  EXPECT_EQ(compare({"--per=100", "a", "b"})["total"]["change"], 200);
  EXPECT_THAT(opdiff({"--per=1000000,2000000", "a", "b"}).out,
              AllOf(HasSubstr("in us per unit of work"), HasSubstr("10.00 -> 15.00 us")));
}

TEST_F(Scripted, OnlyRunsThatCouldHaveHadSamplesCount) {
  record("a", {{.samples = {{"f", 100}}, .pid = 7}, {.samples = {{"f", 100}}, .pid = 8}, {}});
  record("b", {{{{"f", 100}}}, {.samples = {{"f", 5}}, .metric = {.name = "FAULTS", .count = 1}}});
  const nlohmann::json report = compare({"a", "b"});
  EXPECT_NEAR(report["total"]["before"], 200.0 / 3, 1e-9);
  EXPECT_EQ(report["total"]["after"], 100);
  EXPECT_EQ(report["noise"], "runs of one side");
  EXPECT_EQ(compare({"tgid:7", "a", "b"})["total"]["change"], 0);
}

TEST_F(Scripted, AnExactMetricHasNoSamplingError) {
  const Metric bytes{.name = "WRITTEN", .count = 1, .unit = Unit::bytes, .exact = true};
  record("a", {{{{"f", 1000}, {"g", 1000}}, bytes}});
  record("b", {{{{"f", 1001}, {"g", 1000}}, bytes}});
  const nlohmann::json report = compare({"a", "b"});
  EXPECT_EQ(report["unit"], "bytes");
  EXPECT_EQ(row(report, "f")["margin"], 0);
  EXPECT_EQ(row(report, "f")["significant"], true);
  EXPECT_EQ(row(report, "g")["significant"], false);
}

TEST_F(Scripted, RenumberedLambdasAreOneRow) {
  record("a", {{{{"m::{lambda()#1}", 100}, {"m::{lambda()#2}", 900}, {"k$_0", 5}, {"k$_1", 7}}}});
  record("b", {{{{"m::{lambda()#2}", 100}, {"m::{lambda()#3}", 900}, {"k$_0", 5}, {"k$_1", 7}}}});
  const nlohmann::json report = compare({"a", "b"});
  EXPECT_THAT(symbols(report), UnorderedElementsAre("m::{lambda()#*}", "k$_0", "k$_1"));
  EXPECT_EQ(row(report, "m::{lambda()#*}")["change"], 0);
}

TEST_F(Scripted, JavaScriptThatMovedIsStillOneRow) {
  record("a", {{{{"JS:*f /a.js:1:9", 100}, {"JS:*f /a.js:20:9", 900}}}});
  record("b", {{{{"JS:*f /a.js:1:9", 100}, {"JS:*f /a.js:24:9", 900}}}});
  const nlohmann::json report = compare({"a", "b"});
  EXPECT_THAT(symbols(report), UnorderedElementsAre("JS:*f /a.js:1:9", "JS:*f /a.js"));
  EXPECT_EQ(row(report, "JS:*f /a.js")["change"], 0);
}

TEST_F(Scripted, UnlikeRecordingsGetAWarningOrARefusal) {
  Metric user_only = clock_every(1'000'000);
  user_only.kernel = false;
  record("a", {{{{"f", 100}, {"sys_read.isra.0", 500}}}});
  record("user", {{{{"f", 100}}, user_only}});
  record("fast", {{{{"f", 400}, {"sys_read", 2000}}, clock_every(250'000)}});
  record("stacks", {{{{"main;f", 100}, {"main;sys_read", 500}}}});
  record("faults", {{{{"f", 100}}, {.name = "FAULTS", .count = 1}}});
  const std::pair<const char*, const char*> warnings[] = {
      {"user", "the kernel was sampled only before"},
      {"fast", "1000 Hz before, and 4000 Hz after"},
      {"stacks", "only one side has call stacks"},
      {"a/samples/current", "both sides are the same"}};
  for (const auto& [side, warning] : warnings) {
    EXPECT_THAT(opdiff({"a", side}).err, HasSubstr(warning));
    const nlohmann::json report = compare({"a", side});
    for (const nlohmann::json& each : report["rows"]) EXPECT_EQ(each["total_change"], 0) << each;
  }
  const Result refused = opdiff({"a", "faults"});
  EXPECT_EQ(refused.status, 1);
  EXPECT_THAT(refused.err, HasSubstr("no event in common: CPU_CLOCK before, and FAULTS after"));
}

TEST_F(Scripted, ASideHasManyForms) {
  record("old/oprofile_data", {{{{"f", 100}}}});
  record("oprofile_data", {{{{"f", 100}}}});
  SessionDirectory(directory / "oprofile_data", SessionDirectory::Policy::personal).rotate();
  record("oprofile_data", {{{{"f", 300}}}});
  ASSERT_EQ(run_tool("oparchive", {"-o", "kept", "session:previous"}).status, 0);
  ASSERT_EQ(run_tool("oparchive", {"-o", "packed", "--session-dir=old/oprofile_data"}).status, 0);
  for (const Words& sides : std::vector<Words>{{},
                                               {"event:CPU_CLOCK"},
                                               {"previous", "current"},
                                               {"session:previous", "session:current"},
                                               {"old", "."},
                                               {"old/oprofile_data/", "oprofile_data"},
                                               {"oprofile_data/samples/previous", "current"},
                                               {"packed", "current"},
                                               {"kept", "current"},
                                               {"archive:packed", "current"},
                                               {"{", "session:previous", "}", "{", "}"},
                                               {"{", "session:old", "}", "current"}}) {
    EXPECT_EQ(compare(sides)["total"]["change"], 200) << testing::PrintToString(sides);
  }
}

TEST_F(Scripted, BadCommandLinesExitOne) {
  record_a_slower_parser();
  const std::pair<Words, const char*> cases[] = {
      {{"a"}, "name two sides"},
      {{"a", "b", "b"}, "name two sides"},
      {{"{", "a", "b"}, "has no }"},
      {{"{a}", "b"}, "must stand alone"},
      {{"a", "no/where"}, "neither a session directory nor an archive"},
      {{"--session-dir=a"}, "session:previous has no samples"},
      {{"--per=0,1", "a", "b"}, "is not run, second"},
      {{"--per=1,2,3", "a", "b"}, "is not run, second"},
      {{"--fail-above=much", "a", "b"}, "not a percentage"},
      {{"--confidence=100%", "a", "b"}, "from 50%"},
      {{"--format=xml", "a", "b"}, "unknown format"},
      {{"--lines", "a", "b"}, "needs a function"},
      {{"--lines=*e", "a", "b"}, "is for one function"},
      {{"--lines=parse", "a", "b"}, "no line information"},
      {{"--lines=parse", "--tree", "a", "b"}, "either --tree or --lines"},
      {{"--lines=parse", "--format=folded", "a", "b"}, "cannot show --lines"}};
  for (const auto& [arguments, message] : cases) {
    const Result result = opdiff(arguments);
    EXPECT_EQ(result.status, 1) << message;
    EXPECT_EQ(result.out, "");
    EXPECT_THAT(result.err, HasSubstr(message));
  }
}

}  // namespace
}  // namespace op::test
