#include "daemon/control/settings/shell_assignments.h"

#include <gmock/gmock.h>

#include <random>

#include "daemon/control/settings/settings.h"
#include "libop/base/error.h"
#include "tests/support/command.h"
#include "tests/support/paths.h"

namespace op::test {
namespace {

void expect_as_bash_reads(const std::string& text) {
  auto values = read_shell_assignments(text);
  EXPECT_EQ(values["A"] + "|" + values["B"],
            run_ok({"bash", "-c", text + "\nprintf '%s|%s' \"$A\" \"$B\""},
                   {.environment = {"A=", "B="}}))
      << text;
}

TEST(ShellAssignments, AreReadAsBashReadsThem) {
  SKIP_UNLESS_INSTALLED("bash");
  for (const char* text : {"A=/data  # the large disk",
                           "A=/data\t#it's B=2",
                           "A=/da#ta",
                           "A=#1",
                           "A= # none",
                           "A='/a #b' # c",
                           R"(A="/a \"b\" \c \\ \$ #" )",
                           R"(A=/a\ b\#c\ )",
                           "  export A=1 B=2",
                           "export\tA='x'\"y\"z",
                           "readonly A=1",
                           "declare -x A=\"1\"",
                           "A=1; B=2;",
                           "A=1;#B=2",
                           "A=1\nA=2\nexport A",
                           "A=/long\\\n/path \\\n B=2",
                           "A='two\nB=lines'",
                           "exportA=1",
                           R"(A=$'\t\'\101'x)",
                           "# A=1 \\\nB=2",
                           "true A=1",
                           "A=B=2"}) {
    expect_as_bash_reads(text);
  }
}

TEST(ShellAssignments, RandomQuotingIsReadAsBashReadsIt) {
  SKIP_UNLESS_INSTALLED("bash");
  const Words pieces = {"/a",     "#",       "=",    "\\ ",         "\\#",    "\\'",  "\\\\",
                        "' #\"'", "\"' ;\"", "'\\'", "\"\\\\\\x\"", "$'\\n'", "\\\n", "''"};
  const Words ends = {"\n", " \n", " # it's\n", "; ", " ", "\t;\n"};
  std::mt19937 random(1);
  for (int trial = 0; trial < 60; ++trial) {
    std::string text = trial % 2 == 0 ? "" : "export ";
    for (const char* name : {"A=", "B="}) {
      text += name;
      for (size_t left = random() % 5; left > 0; --left) text += pieces[random() % pieces.size()];
      text += ends[random() % ends.size()];
    }
    expect_as_bash_reads(text);
  }
}

TEST(ShellAssignments, CarriageReturnsEndALineAndBlanksInsideAPathStay) {
  auto values = read_shell_assignments("A='/x' \r\nB=/my  data # c\r\nC=a\\\r\nb\r");
  EXPECT_EQ(values["A"], "/x");
  EXPECT_EQ(values["B"], "/my  data");
  EXPECT_EQ(values["C"], "ab");
}

TEST(ShellAssignments, AnOpenQuotationIsRefusedByName) {
  for (const char* text : {"A='x\nB=1\n", "A=\"x\\\"", "A=$'x\\", "A=$'\\q'"}) {
    EXPECT_THAT([&] { read_shell_assignments(text); },
                testing::ThrowsMessage<Error>(testing::StartsWith("A has a")))
        << text;
  }
}

TEST(Daemonrc, ACommentIsNoPartOfAValue) {
  const DaemonSettings settings =
      parse_daemonrc("SESSION_DIR=/data  # the large disk\nexport CALLGRAPH=\"8\" # deep\n");
  EXPECT_EQ(settings.session_dir, "/data");
  EXPECT_EQ(settings.callgraph_depth, 8);
}

// Release 1 wrote the file, and printed the status.
TEST(Daemonrc, OfTheFirstReleaseLoadsTheSame) {
  const std::string file = read_file(source_path("tests/sessions/v1/daemonrc"));
  EXPECT_EQ("Daemon not running\n" + describe(parse_daemonrc(file)),
            read_file(source_path("tests/sessions/v1/daemonrc.status")));
  EXPECT_EQ(format_daemonrc(parse_daemonrc(file)),
            std::string(file).insert(file.find("SEPARATE_LIB"), "DEFAULT_COUNTS=\n"));
}

TEST(Daemonrc, OfTheFirstReleaseHasDefaultCountsWhereTheyAreExactlyThose) {
  const std::string file =
      "NR_CHOSEN=4\nCHOSEN_EVENTS_0=CPU_CLOCK:1000000:0:1:1\nCHOSEN_EVENTS_1=CYCLES:3000000:0:1:1\n"
      "CHOSEN_EVENTS_2=CPU_CLOCK:3000000:0:1:1\nCHOSEN_EVENTS_3=CYCLES:1000000:0:1:1\n";
  EXPECT_EQ(parse_daemonrc(file).default_counts,
            (std::vector<std::string>{"CPU_CLOCK:1000000:0:1:1", "CYCLES:3000000:0:1:1"}));
  const DaemonSettings given = parse_daemonrc(file + "DEFAULT_COUNTS=\n");
  EXPECT_TRUE(parse_daemonrc(format_daemonrc(given)).default_counts.empty());
}

}  // namespace
}  // namespace op::test
