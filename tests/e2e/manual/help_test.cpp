#include <absl/strings/str_replace.h>
#include <gmock/gmock.h>

#include "libop/base/text.h"
#include "tests/e2e/manual/tools.h"

namespace op::test {
namespace {

using testing::Contains;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsSupersetOf;

// What bash offers for the last of the words.
Words completions(const Words& line) {
  constexpr char kScript[] = R"(source "$0"
    COMP_WORDS=("$@") COMP_CWORD=$(($# - 1))
    complete -p "$1" >/dev/null && _oprofile "$1" "${COMP_WORDS[-1]}" "${COMP_WORDS[-2]}" &&
      printf '%s\n' "${COMPREPLY[@]}")";
  Words command = {"bash", "-c", kScript, source_path("utils/completion.bash")};
  command.insert(command.end(), line.begin(), line.end());
  return split(run_ok(command, {.environment = {path_starting_with(tool(""))}}), '\n');
}

TEST(Help, EveryToolHasExamplesAndAManPageWithEveryOption) {
  ASSERT_EQ(tool_names().size(), 14U);
  for (const std::string& name : tool_names()) {
    const Result help = run({tool(name), "--help"});
    EXPECT_EQ(help.status, 0) << name;
    EXPECT_THAT(help.out + help.err, HasSubstr("Examples:\n  ")) << name;
    const std::string page =
        absl::StrReplaceAll(read_file(source_path("doc/man/" + name + ".1")), {{"\\-", "-"}});
    const Words options = completions({name, "--"});
    EXPECT_THAT(options, Contains("--version")) << name;
    for (const std::string& option : options) {
      EXPECT_TRUE(page.find(option.substr(0, option.find('='))) != std::string::npos)
          << name << ".1 lacks " << option;
    }
  }
}

TEST(Help, BashCompletesOptionsValuesAndCommands) {
  EXPECT_THAT(completions({"opreport", "--incl"}),
              ElementsAre("--include-symbols=", "--inclusive"));
  EXPECT_THAT(completions({"opreport", "--tr"}), ElementsAre("--tree"));
  EXPECT_THAT(completions({"opreport", "--format", "=", "fl"}), ElementsAre("flamegraph"));
  EXPECT_THAT(completions({"operf", "--unwind", "="}), ElementsAre("dwarf", "fp", "mixed"));
  EXPECT_THAT(completions({"operf", "-g", "slee"}), Contains("sleep"));
  SKIP_UNLESS_SAMPLING();
  EXPECT_THAT(completions({"operf", "-e", "CPU_CLOCK,PAGE_F"}),
              IsSupersetOf({"CPU_CLOCK,PAGE_FAULTS"}));
}

TEST(Help, TheReadmeListsEveryPage) {
  const std::string readme = read_file(source_path("README.md"));
  for (const auto& file : std::filesystem::directory_iterator(source_path("doc"))) {
    if (file.path().extension() != ".md") continue;
    EXPECT_THAT(readme, HasSubstr("(doc/" + file.path().filename().string() + ")"));
  }
}

}  // namespace
}  // namespace op::test
