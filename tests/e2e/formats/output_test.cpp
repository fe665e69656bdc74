// What every format does with flags that it cannot honour, and with its output file.
#include <gmock/gmock.h>
#include <sys/resource.h>

#include <csignal>

#include "libpp/output/formats.h"
#include "tests/e2e/formats/known_profile.h"

namespace op::test {
namespace {

using testing::HasSubstr;
using testing::Not;

TEST(Flags, ThoseThatAFormatCannotHonourGetOneNoticeAndChangeNothing) {
  const KnownProfile& known = KnownProfile::shared();
  const Result plain = known.report({"--format=folded"});
  const Result flagged = known.report({"--format=folded", "--tree=callers", "-dr", "-s", "vma"});
  EXPECT_EQ(flagged.status, 0);
  EXPECT_EQ(flagged.out, plain.out);
  EXPECT_EQ(flagged.err,
            "warning: --details, --tree=callers, --sort, --reverse-sort have no effect on this "
            "folded report.\n" +
                plain.err);
}

// These flags can only mean another order or another column, so silence must mean a change.
TEST(Flags, EachChangesTheOutputOrIsNamedOnStderr) {
  const KnownProfile& known = KnownProfile::shared();
  for (const Format& format : formats()) {
    const Words base = {fmt::format("--format={}", format.name), "-l", "event:CPU_CLOCK"};
    const std::string plain = known.report(base).out;
    for (const std::string flag :
         {"--reverse-sort", "--sort=symbol", "--accumulated", "--threshold=20", "--tree=callers"}) {
      Words flagged = base;
      flagged.push_back(flag);
      Result result = known.report(flagged);
      // XML repeats the command line.
      if (const size_t echo = result.out.find(flag + " "); echo != std::string::npos) {
        result.out.erase(echo, flag.size() + 1);
      }
      const bool named = result.err.find(flag.substr(0, flag.find('='))) != std::string::npos;
      EXPECT_EQ(named, result.status != 0 || result.out == plain) << format.name << ' ' << flag;
    }
  }
}

TEST(Flags, TheNoticeFollowsTheView) {
  const KnownProfile& known = KnownProfile::shared();
  EXPECT_THAT(known.report({"--format=csv", "-g"}).err, HasSubstr("--debug-info has no effect"));
  EXPECT_THAT(known.report({"--format=csv", "-lg"}).err, Not(HasSubstr("no effect")));
}

Result report_with_small_files(const Format& format, const Path& output, sighandler_t at_limit) {
  const auto limit_file_size = [at_limit] {
    const rlimit small{200, 200};
    const rlimit none{0, 0};
    setrlimit(RLIMIT_FSIZE, &small);
    setrlimit(RLIMIT_CORE, &none);
    signal(SIGXFSZ, at_limit);
  };
  return run({tool("opreport"), "--session-dir", KnownProfile::shared().path(""), "-l",
              fmt::format("--format={}", format.name), "-o", output},
             {.before_exec = limit_file_size});
}

size_t files_in(const TempDir& directory) {
  return std::distance(std::filesystem::directory_iterator(directory.path()), {});
}

TEST(Output, AFailedWriteLeavesTheOldFileAndNoOther) {
  for (const Format& format : formats()) {
    const TempDir directory;
    write_file(directory / "report", "old");
    EXPECT_EQ(report_with_small_files(format, directory / "report", SIG_IGN).status, 1);
    EXPECT_EQ(read_file(directory / "report"), "old") << format.name;
    EXPECT_EQ(files_in(directory), 1U) << format.name;
  }
}

TEST(Output, NeitherDoesASignalHarmTheFileBehindALink) {
  const TempDir directory;
  write_file(directory / "report", "old");
  std::filesystem::create_symlink("report", directory / "link");
  EXPECT_EQ(report_with_small_files(formats().front(), directory / "link", SIG_DFL).status,
            128 + SIGXFSZ);
  EXPECT_EQ(read_file(directory / "report"), "old");
  EXPECT_EQ(files_in(directory), 2U);

  const KnownProfile& known = KnownProfile::shared();
  known.report({"-l", "-o", directory / "link"});
  EXPECT_TRUE(std::filesystem::is_symlink(directory / "link"));
  EXPECT_EQ(read_file(directory / "report"), known.report({"-l", "-o", "/dev/stdout"}).out);
}

TEST(Output, BinaryNeverGoesToATerminal) {
  const UniqueFd terminal(posix_openpt(O_RDWR | O_NOCTTY));
  SKIP_UNLESS(terminal && unlockpt(terminal.get()) == 0, environment, "no pseudo-terminals");
  const UniqueFd screen(open(ptsname(terminal.get()), O_WRONLY | O_NOCTTY));
  const Result result =
      run({tool("opreport"), "--session-dir", KnownProfile::shared().path(""), "--format=pprof"},
          {.before_exec = [&] { dup2(screen.get(), STDOUT_FILENO); }});
  EXPECT_EQ(result.status, 1);
  EXPECT_THAT(result.err, testing::HasSubstr("-o FILE"));
}

}  // namespace
}  // namespace op::test
