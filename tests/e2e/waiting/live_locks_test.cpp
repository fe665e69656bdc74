// Reports of real programs that wait, against their own clocks.
#include <fmt/core.h>
#include <gmock/gmock.h>

#include <map>

#include "libop/base/text.h"
#include "tests/support/command.h"
#include "tests/support/paths.h"

namespace op::test {
namespace {

using testing::ContainsRegex;
using testing::HasSubstr;
using testing::Not;

class LiveLocks : public testing::Test {
 protected:
  std::string run_here(const std::string& command) const {
    return run_ok({"bash", "-c", command},
                  {.directory = directory_.path(),
                   .environment = {"PATH=" + tool("") + ":" + std::getenv("PATH")}});
  }
  std::string build_contend(const std::string& level) const {
    return compile("waiting/contend.cpp", directory_ / "contend", {"-g", level, "-pthread"});
  }

  TempDir directory_;
};

// The first number of the first line that holds `text`.
double milliseconds_beside(const std::string& report, const std::string& text) {
  for (const std::string& line : split(report, '\n')) {
    if (line.find(text) != line.npos) return std::stod(line);
  }
  return -1;
}

class LiveLocksAt : public LiveLocks, public testing::WithParamInterface<const char*> {};
INSTANTIATE_TEST_SUITE_P(Levels, LiveLocksAt, testing::Values("-O0", "-O2"));

TEST_P(LiveLocksAt, EachLockHasItsNameKindCallerAndTime) {
  SKIP_UNLESS_SAMPLING();
  build_contend(GetParam());
  const std::string own_times = run_here("operf --wall ./contend");
  const std::string locks = run_here("opreport --locks");
  for (const char* entry :
       {"mutex +plain_lock\n[^\n]* take_plain .contend.cpp:",
        "mutex +shop::till_lock\n[^\n]* take_till .contend.cpp:",
        "rwlock +table_lock\n[^\n]* read_table .contend.cpp:",
        "mutex +#[0-9]+\n[^\n]* take_nameless .contend.cpp:",
        "seldom contention.* 12 +condition +work_arrived\n[^\n]* await_work "}) {
    EXPECT_THAT(locks, ContainsRegex(entry));
  }
  EXPECT_THAT(locks, Not(HasSubstr("deadlock")));

  const std::string own_rows = run_here("opreport -ln");
  ASSERT_EQ(split(own_times, '\n').size(), 4U);
  for (const std::string& line : split(own_times, '\n')) {
    const Words words = split(line, ' ');
    const double reported = milliseconds_beside(own_rows, " " + words[0] + "(");
    EXPECT_GE(reported, std::stod(words[1]) * 0.97) << line << "\n" << own_rows;
    EXPECT_LE(reported, std::stod(words[2]) * 1.03) << line << "\n" << own_rows;
  }
  EXPECT_THAT(own_rows, HasSubstr("[idle: 12 threads in await_work()"));
  EXPECT_THAT(run_here("opannotate -s wait:lock"), ContainsRegex("[0-9] :[^\n]*// waits here"));
}

TEST_F(LiveLocks, AHungProcessShowsItsDeadlockFirst) {
  SKIP_UNLESS_SAMPLING();
  const Process hung({build_contend("-O2"), "deadlock"});
  ASSERT_TRUE(hung.wait_for_output("stuck\nstuck\n"));
  run_here(fmt::format("operf --wall --pid={} --duration=1", hung.pid()));
  for (const char* command : {"opreport", "opreport --locks"}) {
    const std::string out = run_here(command);
    EXPECT_THAT(out, HasSubstr("deadlock: 2 threads wait for each other"));
    EXPECT_THAT(out, ContainsRegex(fmt::format("thread {} .contend. waits for plain_lock, which "
                                               "thread [0-9]+ holds\n +in take_both .* < main",
                                               hung.pid())));
    EXPECT_THAT(out, HasSubstr(fmt::format("other_lock, which thread {} holds", hung.pid())));
  }
}

TEST_F(LiveLocks, RustsAreNamedAndChargedOutsideItsLibrary) {
  SKIP_UNLESS_SAMPLING();
  SKIP_UNLESS_INSTALLED("rustc");
  run_ok({"rustc", "-O", "-g", source_path("tests/workloads/waiting/contend.rs"), "-o",
          directory_ / "contend"});
  run_here("operf --wall ./contend");
  const std::string locks = run_here("opreport --locks");
  EXPECT_THAT(locks, ContainsRegex("mutex +contend::TOTAL\n[^\n]* contend::add_one .contend.rs:"));
  EXPECT_THAT(locks, ContainsRegex("rwlock +contend::TABLE\n[^\n]* contend::read_table "));
  EXPECT_THAT(locks,
              ContainsRegex("seldom contention.*condition +contend::NEWS\n[^\n]*await_news "));
  EXPECT_THAT(run_here("opreport -ln state:blocked -t 10"), Not(ContainsRegex("std::|syscall")));
}

TEST_F(LiveLocks, TheManualFindsAndFixesALockHeldAcrossIo) {
  SKIP_UNLESS_SAMPLING();
  std::filesystem::create_directory_symlink(source_path("doc"), directory_ / "doc");
  constexpr std::string_view kPrompt = "    $ ";
  std::map<std::string, Words> outputs;
  for (const std::string& line : split(read_file(source_path("doc/waiting.md")), '\n')) {
    if (!line.starts_with(kPrompt)) continue;
    const std::string command = line.substr(kPrompt.size());
    outputs[command].push_back(run_here(command));
  }
  EXPECT_THAT(outputs["opreport"].at(0), ContainsRegex("\nworker +4 [^\n]* lock in look_up\n"));
  // The first worker may keep the mutex until it is done, and never wait.
  EXPECT_THAT(
      outputs["opreport --locks"].at(0),
      ContainsRegex("[34] +mutex +cache_lock\n[^\n]* look_up .slow_cache.c:19. < worker\n"));
  EXPECT_THAT(outputs["opannotate -s --inclusive --context=1 -i look_up"].at(0),
              ContainsRegex("[0-9] :  pthread_mutex_lock.*[0-9] :    char value = fetch"));
  EXPECT_THAT(outputs["opdiff -i look_up,fetch"].at(0),
              ContainsRegex("faster\n.* (gone|-(100|9[0-9])[.0-9]*%) [^\n]* look_up\n"));
}

}  // namespace
}  // namespace op::test
