#include <gmock/gmock.h>

#include <map>

#include "libop/base/text.h"
#include "tests/e2e/manual/tools.h"

namespace op::test {
namespace {

using testing::ContainsRegex;

TEST(Tutorial, ItsCommandsFindAndFixTheColumnWalk) {
  SKIP_UNLESS_SAMPLING();
  const TempDir directory;
  std::filesystem::create_directory_symlink(source_path("doc"), directory / "doc");
  constexpr std::string_view kPrompt = "    $ ";
  std::map<std::string, std::string> output;
  for (const std::string& line : split(read_file(source_path("doc/tutorial.md")), '\n')) {
    if (!line.starts_with(kPrompt)) continue;
    const std::string command(line.substr(kPrompt.size()));
    output[command] =
        run_ok({"bash", "-c", command},
               {.directory = directory.path(), .environment = {path_starting_with(tool(""))}});
  }
  EXPECT_THAT(output["opreport -l -t 1"], ContainsRegex("symbol name\n[^\n]* copy_by_columns\n"));
  EXPECT_THAT(output["opannotate -s --context=1 -i copy_by_columns"],
              ContainsRegex("[0-9] :      to\\[row\\]\\[column\\] = "));
  EXPECT_THAT(output["opreport --tree -t 1"], ContainsRegex(" main\n[^\n]*  copy_by_columns\n"));
  EXPECT_THAT(output["opdiff -i 'copy_*'"],
              ContainsRegex("Whole program: [^\n]*, faster\n.*symbol\n"
                            "[^\n]* -[0-9.]+% [^\n]* copy_by_columns\n[^\n]* copy_by_rows\n"));
  EXPECT_TRUE(std::filesystem::exists(directory / "profile.html"));
}

}  // namespace
}  // namespace op::test
