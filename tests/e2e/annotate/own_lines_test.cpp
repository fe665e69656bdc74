#include "libop/base/text.h"
#include "tests/e2e/annotate/planted_session.h"

namespace op::test {
namespace {

using testing::HasSubstr;
using testing::Not;

class LibraryLines : public testing::Test {
 protected:
  // Gives the share of sorting, as the program measured it.
  double record() {
    compile("library_lines.cpp", program_, {"-g", "-no-pie"});
    return std::stod(
        run_ok({tool("operf"), "-g", "-e", "CPU_CLOCK:500000", program_}, {dir_.path()}));
  }
  std::string run_tool(const std::string& name, Words arguments) const {
    arguments.insert(arguments.begin(), tool(name));
    return run_ok(arguments, {dir_.path()});
  }

  // By address: the samples of the program's own code, and the line that opreport gives them.
  std::map<std::string, std::pair<uint64_t, std::string>> details(const std::string& flag) const {
    std::map<std::string, std::pair<uint64_t, std::string>> found;
    for (const std::string& row : split(run_tool("opreport", {"-dg", "-n", "-Dnone", "--format=csv",
                                                              flag, "lib-image:" + program_}),
                                        '\n')) {
      const Words cells = split(row.substr(row.find(",0x")));
      if (cells.size() == 6) found[cells[0]] = {std::stoull(cells[3]), cells[1] + ":" + cells[2]};
    }
    return found;
  }
  // Innermost first.
  Words chain_by_addr2line(const std::string& address) const {
    Words lines = split(run_ok({"addr2line", "-i", "-e", program_, address}), '\n');
    for (std::string& line : lines) line = line.substr(0, line.find(" (discriminator"));
    return lines;
  }

  TempDir dir_;
  std::string program_ = dir_ / "library_lines";
};

TEST_F(LibraryLines, GoToTheUsersOwnLine) {
  SKIP_UNLESS_SAMPLING();
  const double sorting = record();
  const std::string plain = run_tool("opannotate", {"-s"});
  const std::string own = run_tool("opannotate", {"-s", "--own-lines"});
  const auto sort = static_cast<double>(samples_on(own, "// SORT"));
  const auto sum = static_cast<double>(samples_on(own, "// SUM"));
  EXPECT_NEAR(100 * sort / (sort + sum), sorting, 8);
  EXPECT_LT(samples_on(plain, "// SORT"), sort / 10);
  EXPECT_THAT(own, Not(HasSubstr("/usr/include")));
  EXPECT_THAT(run_tool("opannotate", {"-s", "--own-lines", "--library-files=library_lines.cpp"}),
              HasSubstr("/usr/include"));

  uint64_t moved = 0;
  uint64_t in_stir = 0;
  for (const auto& [address, detail] : details("--own-lines=inlined")) {
    const Words chain = chain_by_addr2line(address);
    const auto is_own = [](const std::string& line) {
      return line.find("/workloads/") != std::string::npos;
    };
    const auto calls_stir = [](const std::string& line) {
      return line.ends_with("library_lines.cpp:15") || line.ends_with("library_lines.cpp:23");
    };
    if (std::any_of(chain.begin() + 1, chain.end(), calls_stir)) in_stir += detail.first;
    const auto expected = std::ranges::find_if(chain, is_own);
    if (expected == chain.end()) continue;
    EXPECT_EQ(base_name(detail.second), base_name(*expected)) << address;
    if (expected != chain.begin()) moved += detail.first;
  }
  EXPECT_GT(moved, 20U);

  // This function has no symbol.
  uint64_t shown = 0;
  for (const MarginLine& line : margin_lines(run_tool("opannotate", {"-s", "-i", "stir"}))) {
    shown += line.samples;
  }
  EXPECT_GT(in_stir, 0U);
  EXPECT_EQ(shown, in_stir);
  EXPECT_THAT(run_tool("opannotate", {"-a", "-i", "stir"}), HasSubstr("work("));
}

}  // namespace
}  // namespace op::test
