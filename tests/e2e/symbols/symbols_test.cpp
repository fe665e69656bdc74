#include <fmt/core.h>
#include <gmock/gmock.h>

#include "libop/base/text.h"
#include "tests/support/binutils.h"
#include "tests/support/recorded_stacks.h"

namespace op::test {
namespace {

using testing::ContainsRegex;
using testing::HasSubstr;
using testing::Not;

class LiveSymbols : public testing::Test {
 protected:
  void SetUp() override { SKIP_UNLESS_SAMPLING(); }

  TempDir dir;
  std::string program = dir / "program";
};

TEST_F(LiveSymbols, EveryLinkerGivesTheSameNamesAndStack) {
  for (const std::string linker : {"bfd", "gold", "lld"}) {
    SKIP_UNLESS_INSTALLED("ld." + linker);
    for (const std::string position : {"-pie", "-no-pie"}) {
      compile("symbols/chain.c", program, {"-fuse-ld=" + linker, position});
      const FoldedStacks stacks = UserSession({"-g", program}).folded();
      EXPECT_GT(stacks.share("main;a;b;spin;", ""), 0.8) << linker << position << stacks;
      EXPECT_EQ(stacks.share("main;a;b;spin", "spin"), 1) << linker << position << stacks;
    }
  }
}

TEST_F(LiveSymbols, StaticPrograms) {
  for (const std::string kind : {"-static", "-static-pie"}) {
    const UserSession session({"-g", compile("symbols/chain.c", program, {kind})});
    const FoldedStacks stacks = session.folded();
    EXPECT_EQ(stacks.share("main;a;b;spin", "spin"), 1) << kind << stacks;
    // A sample may also fall in libc's own start-up.
    const FoldedStacks in_main = session.folded({"-i", "main"});
    EXPECT_EQ(in_main.share("program;_start", "main"), 1) << kind << in_main;
  }
}

TEST_F(LiveSymbols, ASeparateDebugFileChangesNothing) {
  compile("symbols/chain.c", program, {"-g", "-no-pie", "-Wl,-Ttext-segment=0x30000000"});
  const UserSession session({program});
  const std::string whole = session.report({"-l", "-g", "-d"}).out;
  EXPECT_THAT(whole, ContainsRegex("chain.c:[0-9]+ .*spin"));
  split_debug_file(program, dir / "program.debug");
  EXPECT_EQ(session.report({"-l", "-g", "-d"}).out, whole);
}

TEST_F(LiveSymbols, AReplacedBinaryNeverLendsItsNames) {
  for (const std::string build_id : {"-Wl,--build-id", "-Wl,--build-id=none"}) {
    const UserSession session({compile("symbols/chain.c", program, {"-DHOT=old_fn", build_id})});
    const auto time = std::filesystem::last_write_time(program);
    compile("symbols/chain.c", program, {"-DHOT=new_fn", build_id});
    std::filesystem::last_write_time(program, time);
    const Result report = session.report({"-l"});
    EXPECT_THAT(report.out, Not(HasSubstr("new_fn")));
    EXPECT_THAT(report.out, HasSubstr("old_fn"));
  }
}

TEST_F(LiveSymbols, AStrippedFunctionKeepsItsOwnRow) {
  const uint64_t spin = nm(compile("symbols/chain.c", program))["spin"].address;
  run_ok({"strip", program});
  const FoldedStacks stacks = UserSession({program}).folded();
  EXPECT_GT(stacks.share(fmt::format("fn_{:#x};", spin), ""), 0.8) << stacks;
}

TEST_F(LiveSymbols, AnIfuncIsChargedToTheChosenCode) {
  const FoldedStacks stacks = UserSession({"-g", compile("symbols/stubs.c", program)}).folded();
  EXPECT_GT(stacks.share("main;chosen;", ""), 0.3) << stacks;
  EXPECT_EQ(stacks.samples("main;_init"), 0) << stacks;
  for (const std::string stub : {"dispatched@plt", "getpagesize@plt"}) {
    EXPECT_EQ(stacks.samples("main;" + stub), stacks.samples(stub)) << stacks;
  }
}

TEST_F(LiveSymbols, AColdPartCountsAsItsFunction) {
  const UserSession session({"-g", compile("symbols/aliases.c", program)});
  const FoldedStacks stacks = session.folded();
  EXPECT_GT(stacks.share("main;parted;", ""), 0.8) << stacks;
  SKIP_UNLESS(nm(program).contains("parted.cold"), toolchain,
              "this compiler did not split the function");
  EXPECT_THAT(session.report({"-l", "-i", "parted.cold"}).out, ContainsRegex("100.000 .*parted\n"));
}

TEST_F(LiveSymbols, TheVdsoIsOneImageThatStacksPassThrough) {
  const UserSession session({"-g", compile("symbols/poll_clock.c", program)});
  const FoldedStacks stacks = session.folded();
  EXPECT_GT(stacks.share("main;poll_clock", ""), 0.95) << stacks;
  const Words rows = split(session.report({}).out, '\n');
  EXPECT_THAT(rows, testing::Contains(HasSubstr("[vdso]")).Times(1));
}

}  // namespace
}  // namespace op::test
