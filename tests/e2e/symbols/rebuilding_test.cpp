#include <gmock/gmock.h>

#include <random>

#include "libop/base/text.h"
#include "tests/support/binutils.h"
#include "tests/support/recorded_stacks.h"

namespace op::test {
namespace {

using testing::AllOf;
using testing::HasSubstr;
using testing::Not;

// Edit, build, record; and then look at what was recorded before.
class Rebuilding : public testing::Test {
 protected:
  void SetUp() override {
    SKIP_UNLESS_SAMPLING();
    write_source("old_fn");
  }

  void write_source(const std::string& name) const {
    write_file(dir / "a.c",
               "#include <time.h>\n#ifdef HUGE\nchar big[20 << 20] = {1};\n#endif\n"
               "__attribute__((noinline)) static void " +
                   name +
                   "(void) {\n"
                   "  for (volatile int i = 0; i < 1000000; i++) {}  // loop of " +
                   name +
                   "\n}\n"
                   "int main(void) { while (clock() < 60000) " +
                   name + "(); }\n");
  }
  void shell(const std::string& script) const {
    run_ok({"sh", "-ec", script}, {.directory = dir.path()});
  }
  Result use(const std::string& name, Words words) const {
    words.insert(words.begin(), tool(name));
    Result result = run(words, {.directory = dir.path()});
    EXPECT_EQ(result.status, 0) << result;
    return result;
  }
  void record_both_builds(const std::string& build) const {
    for (const char* name : {"old_fn", "new_fn"}) {
      write_source(name);
      shell(build);
      use("operf", {"./prog"});
    }
  }
  // Flips seeded bits of `file`, one at a time, and expects each to be noticed.
  void expect_damage_to_be_told(const Path& file, const Words& report) const {
    const std::string sound = read_file(file);
    std::mt19937 random(1);
    for (const size_t at : {size_t{0}, sound.rfind("old_fn"), size_t{random()} % sound.size()}) {
      std::string bytes = sound;
      bytes.at(at) ^= 1;
      write_file(file, bytes);
      const Result result = use("opreport", report);
      EXPECT_THAT(result.err, HasSubstr(file.filename().native() + " is damaged")) << at;
      EXPECT_THAT(result.out, Not(HasSubstr("ld_fn"))) << at;
    }
  }
  Path kept_program() const {
    for (const auto& entry :
         std::filesystem::directory_iterator(dir / "oprofile_data/samples/previous/images")) {
      if (read_file(entry.path()).find("old_fn") != std::string::npos) return entry.path();
    }
    return {};
  }

  TempDir dir;
};

TEST_F(Rebuilding, ThePreviousSessionKeepsItsNamesAndLines) {
  for (const char* build : {"gcc -O1 -g a.c -o prog", "gcc -O1 -g a.c -o made; cp made prog",
                            "gcc -O1 -g -Wl,--build-id=none a.c -o prog",
                            "gcc -O1 -g a.c -o prog; objcopy --only-keep-debug prog prog.debug; "
                            "objcopy -S --add-gnu-debuglink=prog.debug prog"}) {
    record_both_builds(build);
    const Result previous = use("opreport", {"-l", "-g", "session:previous"});
    EXPECT_THAT(previous.out, testing::ContainsRegex("a.c:5 .*old_fn")) << build;
    EXPECT_THAT(previous.err, Not(HasSubstr("has changed"))) << build;
    EXPECT_THAT(use("opreport", {"-l"}).out, HasSubstr("new_fn"));
  }
}

TEST_F(Rebuilding, OfALargeBinaryOnlyTheNamesAreKept) {
  for (const std::string flag : {"-pie", "-Wl,--build-id=none"}) {
    record_both_builds("gcc -O1 -g -DHUGE a.c -o prog " + flag);
    EXPECT_LT(std::filesystem::file_size(kept_program()), 20'000);
    const Result previous = use("opreport", {"-l", "-g", "session:previous"});
    EXPECT_THAT(previous.out, HasSubstr("old_fn"));
    EXPECT_THAT(previous.err, HasSubstr("only the names"));
    EXPECT_THAT(use("opreport", {"-l", "-g"}).out, HasSubstr("a.c:5"));
    use("oparchive", {"-o", "archive", "session:previous"});
    EXPECT_THAT(use("opreport", {"-l", "archive:archive", "session:previous"}).out,
                HasSubstr("old_fn"));
  }
}

TEST_F(Rebuilding, InstalledProgramsAreNotCopied) {
  use("operf", {"/bin/sh", "-c", "i=0; while [ $i -lt 50000 ]; do i=$((i + 1)); done"});
  for (const auto& entry : std::filesystem::recursive_directory_iterator(dir / "oprofile_data")) {
    EXPECT_LT(entry.is_regular_file() ? entry.file_size() : 0, 40'000) << entry.path();
  }
}

TEST_F(Rebuilding, AChangedSourceFileIsNotShown) {
  record_both_builds("gcc -O1 -g a.c -o prog");
  for (const Words& words : {Words{"-s"}, Words{"-s", "-a"}, Words{"-s", "-d", "."}}) {
    Words previous = words;
    previous.push_back("session:previous");
    const Result result = use("opannotate", previous);
    EXPECT_THAT(result.out, AllOf(HasSubstr("old_fn"), Not(HasSubstr("loop of"))));
    EXPECT_THAT(result.err, HasSubstr("the source has changed"));
    EXPECT_THAT(use("opannotate", words).out, HasSubstr("loop of new_fn"));
  }
  EXPECT_THAT(use("opreport", {"-o", "page.html", "session:previous"}).err,
              HasSubstr("the source has changed"));

  // Edited, and not yet built.
  write_source("next_fn");
  EXPECT_THAT(use("opannotate", {"-s"}).out,
              AllOf(HasSubstr("... line 6"), Not(HasSubstr("loop of"))));
}

TEST_F(Rebuilding, ClangsChecksumsOutweighDates) {
  SKIP_UNLESS_INSTALLED("clang");
  record_both_builds("clang -O1 -gdwarf-5 a.c -o prog");
  write_source("old_fn");
  EXPECT_THAT(use("opannotate", {"-s", "session:previous"}).out, HasSubstr("loop of old_fn"));
  shell("touch -d 2001-01-01 a.c");
  EXPECT_THAT(use("opannotate", {"-s"}).out, Not(HasSubstr("loop of")));
}

TEST_F(Rebuilding, AnArchiveHasEachSessionsOwnSourceOrNone) {
  record_both_builds("gcc -O1 -g a.c -o prog");
  const Result made =
      use("oparchive", {"--with-source", "-o", "archive", "session:current,previous"});
  EXPECT_THAT(made.err, AllOf(HasSubstr("previous is archived without it"),
                              HasSubstr("1 source file"), HasSubstr("the host's name")));
  // A copy has new dates.
  shell("cp -r archive moved; rm -r archive a.c prog oprofile_data");
  const Result current = use("opannotate", {"-s", "archive:moved"});
  EXPECT_THAT(current.out, AllOf(HasSubstr("loop of new_fn"), Not(HasSubstr("newer"))));
  EXPECT_THAT(use("opannotate", {"-s", "archive:moved", "session:previous"}).out,
              AllOf(HasSubstr("old_fn"), Not(HasSubstr("loop of"))));
}

TEST_F(Rebuilding, DamageToACopyIsTold) {
  record_both_builds("gcc -O1 -g a.c -o prog");
  use("oparchive", {"-o", "archive", "session:previous"});
  expect_damage_to_be_told(kept_program(), {"-l", "session:previous"});
  expect_damage_to_be_told(dir / "archive" + dir / "prog",
                           {"-l", "archive:archive", "session:previous"});
}

TEST_F(Rebuilding, ACopyWithoutAChecksumMustHaveTheRecordedNames) {
  record_both_builds("gcc -O1 a.c -o prog");
  shell("rm oprofile_data/samples/previous/checksums");
  EXPECT_THAT(use("opreport", {"-l", "session:previous"}).out, HasSubstr("old_fn"));
  shell("sed -i s/old_fn/nld_fn/ " + kept_program().native());
  EXPECT_THAT(use("opreport", {"-l", "session:previous"}).err, HasSubstr("is damaged"));
}

}  // namespace
}  // namespace op::test
