#include "tests/e2e/opreport/made_session.h"

namespace op::test {
namespace {

using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::StartsWith;
using Selecting = MadeSession;

TEST_F(Selecting, ImagesByPathNameGlobOrLink) {
  const std::string program = std::filesystem::canonical(directory_.path()) / "my program";
  write_file(program, "");
  std::filesystem::create_symlink(program, directory_ / "link");
  record({{{"f"}, 30, program}, {{"g"}, 20}, {{"k:read"}, 10}});
  for (const std::string& word :
       Words{program, "my program", "my*", "./link", "image:link", "image-exclude:demo"}) {
    EXPECT_THAT(rows({"-l", word}), ElementsAre("30 100.000 f")) << word;
  }
  EXPECT_THAT(rows({"-l", "kallsyms"}), ElementsAre("10 100.000 kallsyms read"));
  EXPECT_THAT(rows({"-l", "demo", "lib-image-exclude:kallsyms"}), ElementsAre("20 100.000 g"));
}

TEST_F(Selecting, ANameMayLeaveOutItsVersion) {
  record({{{"f"}, 30, "/opt/snake3.11"}, {{"g"}, 20, "/opt/snake3-config"}});
  EXPECT_THAT(rows({"-l", "snake3"}), ElementsAre("30 100.000 f"));
}

TEST_F(Selecting, VerboseTakesOnlyOProfilesLevelsFromTheNextWord) {
  record({{{"f"}, 30}, {{"g"}, 20, "/bin/other"}});
  for (const Words& words : std::vector<Words>{{"-ln", "demo", "-V"},
                                               {"--verbose", "-ln", "demo"},
                                               {"-ln", "-V", "demo"},
                                               {"-V", "debug,stats", "-ln", "demo"},
                                               {"-ln", "--verbose=all", "demo"}}) {
    const Result result = try_report(words);
    EXPECT_EQ(result.out, "30       100.000  f\n") << result;
    EXPECT_THAT(result.err, HasSubstr("Selected 30 of 50 samples"));
  }
  EXPECT_THAT(try_report({"-lV", "demo"}).err, HasSubstr("'demo' is not a level"));
}

TEST_F(Selecting, AnUnseparatedKernelStandsAloneExceptInStacks) {
  recording_.separation = {};
  record({{{"f"}, 30}, {{"f", "k:read"}, 10}});
  EXPECT_THAT(rows({}), ElementsAre("30 75.0000 demo", "10 25.0000 kallsyms"));
  EXPECT_THAT(rows({"demo"}), ElementsAre("30 100.000 demo"));
  EXPECT_THAT(rows({"demo", "--separate=kernel"}), testing::Contains("40 100.000 demo"));
  EXPECT_EQ(report({"demo", "--format=folded"}), "demo;f 30\ndemo;f;read 10\n");
}

TEST_F(Selecting, ThreadsAndCpusNeedNoSeparation) {
  record({{{"f"}, 30}, {.stack = {"g"}, .samples = 20, .tid = 11, .cpu = 3}});
  for (const char* word : {"tid:11", "cpu:2-3", "cpu:1,3"}) {
    EXPECT_THAT(rows({"-l", word}), ElementsAre("20 100.000 g")) << word;
  }
  EXPECT_THAT(rows({"-l", "--separate=cpu"}), ElementsAre("30 100.000 0 0 f", "0 0 20 100.000 g"));
}

TEST_F(Selecting, TextRefusesTwoAxes) {
  recording_.separation.insert("cpu");
  record({{{"f"}, 30}, {.stack = {"g"}, .samples = 20, .event = 1, .cpu = 1}});
  EXPECT_THAT(refusal({"-l"}),
              AllOf(StartsWith("opreport error: Already displaying results for parameter event"),
                    HasSubstr("which conflicts with parameter cpu.\nSuggestion:")));
  EXPECT_THAT(rows({"-l", "-m", "cpu"}), ElementsAre("30 100.000 0 0 f", "0 0 20 100.000 g"));
  EXPECT_THAT(rows({"-l", "event:page_faults"}), ElementsAre("20 100.000 g"));
}

TEST_F(Selecting, UnitMasksSelectAndMerge) {
  recording_.metrics = {{.name = "MISSES", .count = 1000, .unit_mask = 1},
                        {.name = "MISSES", .count = 1000, .unit_mask = 2}};
  record({{{"f"}, 30}, {.stack = {"f"}, .samples = 20, .event = 1}});
  EXPECT_THAT(rows({"-l", "unit-mask:0x2", "count:1000"}), ElementsAre("20 100.000 f"));
  EXPECT_THAT(rows({"-l", "-m", "unitmask"}), ElementsAre("50 100.000 f"));
}

TEST_F(Selecting, SessionsAddUpWhateverTheirEventsOrder) {
  record({{{"f"}, 30}});
  std::swap(recording_.metrics[0], recording_.metrics[1]);
  record({{.stack = {"f"}, .samples = 20, .event = 1}});
  EXPECT_THAT(rows({"-l", "session:current,previous,current"}), ElementsAre("50 100.000 f"));
  EXPECT_THAT(rows({"-l", "session:*", "session-exclude:current"}), ElementsAre("30 100.000 f"));
  EXPECT_THAT(rows({"-l", "session:./samples/previous"}), ElementsAre("30 100.000 f"));
}

TEST_F(Selecting, FindsTheLocalDirectoryOrAnArchive) {
  record({{{"f"}, 30}});
  for (const char* place : {"oprofile_data", "new/var/lib/oprofile", "old/home/a/data"}) {
    std::filesystem::create_directories(directory_ / place);
    run_ok({"cp", "-r", directory_ / "samples", directory_ / place});
  }
  const RunOptions here{.directory = directory_.path()};
  const Result local = run({tool("opreport"), "-ln"}, here);
  EXPECT_EQ(local.out, "30       100.000  f\n");
  EXPECT_THAT(local.err, testing::EndsWith("/oprofile_data/samples/ for samples directory.\n"));
  EXPECT_EQ(run_ok({tool("opreport"), "-ln", "archive:new"}, here), local.out);
  EXPECT_EQ(run_ok({tool("opreport"), "-ln", "archive:old"}, here), local.out);
}

TEST_F(Selecting, TimeRanges) {
  record({{{"early"}, 10},
          {.stack = {"middle"}, .samples = 20, .second = 600},
          {.stack = {"late"}, .samples = 30, .second = 3599}});
  for (const char* word :
       {"time:03:10..03:11", "time:10m..11m", "time:1..-10m", "time:03:10..03:10",
        "time:2024-05-01T03:05..2024-05-01T03:15", "time:600.7..600.8"}) {
    EXPECT_THAT(rows({"-l", word}), ElementsAre("20 100.000 middle")) << word;
  }
  EXPECT_THAT(rows({"-l", "time:-10m.."}), ElementsAre("30 100.000 late"));
  EXPECT_THAT(rows({"-l", "time:..03:10"}), ElementsAre("10 100.000 early"));
  EXPECT_THAT(report({"time:5m..20m"}),
              HasSubstr("Time: 2024-05-01 03:10:00 to 2024-05-01 03:10:01"));
  EXPECT_THAT(refusal({"time:05:00..06:00"}), HasSubstr("runs from 2024-05-01 03:00:00 to"));
}

TEST_F(Selecting, AMistypedImageAmongGoodOnesGetsAWarning) {
  record({{{"f"}, 30}, {{"g"}, 20, "/bin/other"}});
  for (const Words& words :
       std::vector<Words>{{"-ln", "demo", "othre"}, {"-ln", "image:demo,othre"}}) {
    const Result result = try_report(words);
    EXPECT_EQ(result.out, "30       100.000  f\n") << result;
    EXPECT_THAT(result.err,
                AllOf(HasSubstr("\"othre\" selects no samples"), HasSubstr("did you mean other?")));
  }
  EXPECT_THAT(try_report({"-l", "demo", "other"}).err, testing::Not(HasSubstr("selects no")));
}

TEST_F(Selecting, AMistypedWordIsNamedWithWhatTheSessionHolds) {
  record({{{"f"}, 30}});
  EXPECT_THAT(
      refusal({"demo", "event:CPU_CLOK"}),
      AllOf(StartsWith("error: no sample files found: profile specification too strict ?\n"),
            HasSubstr("\"event:CPU_CLOK\""), HasSubstr("holds CPU_CLOCK")));
  EXPECT_THAT(refusal({"demo", "evnt:CPU_CLOCK"}), HasSubstr("did you mean event:CPU_CLOCK?"));
  EXPECT_THAT(refusal({"dmeo"}), AllOf(HasSubstr("\"dmeo\""), HasSubstr("holds demo")));
  EXPECT_THAT(refusal({"cpu:7"}), HasSubstr("holds 0"));
  EXPECT_THAT(refusal({"cpus:7"}), AllOf(HasSubstr("did you mean cpu:7?"), HasSubstr("holds 0")));
  EXPECT_THAT(refusal({"session:curent"}), AllOf(HasSubstr("curent"), HasSubstr("holds: current")));
}

}  // namespace
}  // namespace op::test
