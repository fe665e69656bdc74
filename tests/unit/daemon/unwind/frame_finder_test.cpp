#include <gmock/gmock.h>

#include "libop/base/text.h"
#include "tests/support/command.h"
#include "tests/support/paths.h"
#include "tests/unit/daemon/unwind/inference_check.h"

namespace op::test {
namespace {

// The C++ library is all compiled code, so its tables are the truth.
void check_against_tables(const std::string& compiler, Architecture architecture) {
  SKIP_UNLESS_INSTALLED(compiler);
  const auto file =
      ElfFile::open(Path(trim(run_ok({compiler, "-print-file-name=libstdc++.so.6"}))));
  FileCode code(*file, architecture, kMaxUnwindTableBytes);
  StrippedCode stripped(code);
  const InferenceScore score = score_inference(*file, stripped, 101);
  EXPECT_THAT(score.wrong, testing::IsEmpty());
  // Most of the rest is the code that cleans up after an exception, and never returns.
  EXPECT_GT(score.right, 5 * score.missing);
}

TEST(FrameFinder, AgreesWithTheCompilersTablesOnX86) {
  check_against_tables("x86_64-linux-gnu-g++", Architecture::x86_64);
}

TEST(FrameFinder, AgreesWithTheCompilersTablesOnArm) {
  check_against_tables("aarch64-linux-gnu-g++", Architecture::aarch64);
}

// The mathematics library has x87, SSE and AVX code.
TEST(X86Instructions, HaveTheLengthsThatObjdumpGives) {
  SKIP_UNLESS_INSTALLED("x86_64-linux-gnu-gcc");
  const std::string path(trim(run_ok({"x86_64-linux-gnu-gcc", "-print-file-name=libm.so.6"})));
  const auto file = ElfFile::open(Path(path));
  FileCode code(*file, Architecture::x86_64, kMaxUnwindTableBytes);
  size_t checked = 0;
  for (const std::string& line :
       split(run_ok({"x86_64-linux-gnu-objdump", "-d", "--insn-width=15", path}), '\n')) {
    const std::vector<std::string> fields = split(line, '\t');
    if (fields.size() != 3) continue;
    const std::string_view bytes = trim(fields[1]);
    // objdump joins fwait to what follows it. AMD's XOP is not decoded.
    if (bytes.starts_with("9b ") || bytes.starts_with("8f ")) continue;
    const LinkAddress address(std::stoull(fields[0], nullptr, 16));
    ASSERT_EQ(code.instruction_at(address).size, (bytes.size() + 1) / 3) << line;
    ++checked;
  }
  EXPECT_GT(checked, 10000);
}

}  // namespace
}  // namespace op::test
