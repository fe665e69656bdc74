// The command sequences that published OProfile tutorials teach, on their example program.
#include <sys/prctl.h>

#include "tests/e2e/opcontrol/daemon_fixture.h"

namespace op::test {
namespace {

using testing::AllOf;
using testing::EndsWith;

// A tutorial's reader: an ordinary user in a directory with the program and its oprofile_data.
class Reader {
 public:
  // Reports pick the program by its base name, so nothing else on the machine may have that name.
  explicit Reader(const Path& directory)
      : directory_(directory),
        name_("copy" + directory.string().substr(directory.string().rfind('-'))) {
    std::filesystem::copy_file(source_path("doc/example/copy_array.c"), directory / "copy_array.c");
    run_ok({"gcc", "-g", "-O1", "copy_array.c", "-o", name_}, {.directory = directory});
  }

  const std::string& name() const { return name_; }

  std::string type(Words command) const {
    if (!command[0].starts_with("./")) command[0] = tool(command[0]);
    // With huge pages the arrays would take next to no page faults.
    return run_ok(command, {.directory = directory_, .unprivileged = true, .before_exec = [] {
                              prctl(PR_SET_THP_DISABLE, 1, 0, 0, 0);
                            }});
  }
  void run_program(Words before = {}) const {
    before.insert(before.end(), {"./" + name_, "8"});
    type(before);
  }

  // The words of the first row of `opreport -l`, for the program's own code.
  Words hottest_function() const {
    return split(split(type({"opreport", "-lnx", name_}), '\n').at(0), ' ');
  }

  void expect_reports_to_blame_the_column_walk() const {
    EXPECT_THAT(type({"opreport", name_}), HasSubstr("100.000 " + name_ + "\n"));
    EXPECT_THAT(type({"opreport", "-l", name_}), HasSubstr(" copy_by_rows\n"));
    EXPECT_EQ(hottest_function().back(), "copy_by_columns");
    EXPECT_THAT(type({"opreport", "-c", name_}), HasSubstr("copy_by_columns [self]"));

    const auto source = ContainsRegex("[0-9] : +to\\[row\\]\\[column\\] = from");
    const auto assembly = ContainsRegex("[0-9] : +[0-9a-f]+:\t(mov|ldr|str|add|cmp)");
    EXPECT_THAT(type({"opannotate", "-s", name_}), AllOf(source, Not(assembly)));
    EXPECT_THAT(type({"opannotate", "-a", name_}), AllOf(assembly, Not(HasSubstr("to[row]"))));
    EXPECT_THAT(type({"opannotate", "-sa", name_}), AllOf(assembly, HasSubstr("to[row]")));
  }

 private:
  Path directory_;
  std::string name_;
};

class SystemWideTutorial : public DaemonTest {
 protected:
  SystemWideTutorial() { session_dir_ = directory_ / "oprofile_data"; }
};

TEST_F(SystemWideTutorial, RunsWhole) {
  const Reader reader(directory_.path());
  workload();
  for (const char* step : {"--init", "--reset", "--no-vmlinux", "--start"}) ok({step});
  reader.run_program();
  work(0.1);
  ok({"--stop"});
  EXPECT_THAT(reader.type({"opreport"}),
              AllOf(HasSubstr(" " + reader.name() + "\n"), HasSubstr(" no-vmlinux\n")));
  double percent = 0;
  const Words rows = split(reader.type({"opreport", "-n", reader.name(), workload()}), '\n');
  for (const std::string& row : rows) percent += std::stod(split(row, ' ').at(1));
  EXPECT_EQ(rows.size(), 2);
  EXPECT_NEAR(percent, 100, 0.001);
  reader.expect_reports_to_blame_the_column_walk();

  // Every machine has this event, and it blames the walk that touches the pages first.
  EXPECT_THAT(reader.type({"opcontrol", "--list-events"}), HasSubstr("\nPAGE_FAULTS:"));
  for (const char* step : {"--shutdown", "--reset", "--event=PAGE_FAULTS:500"}) ok({step});
  ok({"--setup", "--no-vmlinux", "--event=PAGE_FAULTS:50:0:0:1"});
  ok({"--start"});
  reader.run_program();
  for (const char* step : {"--stop", "--shutdown", "--deinit"}) ok({step});
  EXPECT_THAT(split(reader.type({"opreport"}), '\n').at(1),
              AllOf(StartsWith("Counted PAGE_FAULTS"), EndsWith(" count 50")));
  EXPECT_EQ(session().info.metrics.size(), 1);
  EXPECT_EQ(reader.hottest_function().back(), "copy_by_rows");
}

TEST(OneProgramTutorial, RunsWhole) {
  SKIP_UNLESS_SAMPLING(true);
  const TempDir directory;
  const Reader reader(directory.path());
  reader.run_program({"operf", "-g"});
  EXPECT_THAT(reader.type({"opreport", "-c", reader.name()}),
              ContainsRegex(" main\n[0-9][^\n]* copy_by_columns\n"));

  reader.run_program({"operf"});
  reader.expect_reports_to_blame_the_column_walk();
  const int first_run = std::stoi(reader.hottest_function().front());
  reader.run_program({"operf", "--append"});
  EXPECT_GT(std::stoi(reader.hottest_function().front()), first_run);
}

}  // namespace
}  // namespace op::test
