#include <gmock/gmock.h>

#include "daemon/collect/stacks/chain_cursor.h"
#include "daemon/runtimes/runtimes.h"
#include "daemon/unwind/unwind_table.h"
#include "libop/base/byte_reader.h"
#include "tests/support/binutils.h"
#include "tests/support/go_programs.h"

namespace op::test {
namespace {

class GoRulesFor : public testing::TestWithParam<std::string> {};

TEST_P(GoRulesFor, AgreeWithTheCompilersCfi) {
  SKIP_UNLESS_INSTALLED("go");
  const TempDir dir;
  const std::string program =
      build_go("goroutine.go", dir / "program", {}, {"GOARCH=" + GetParam()});
  const std::unique_ptr<ElfFile> file = ElfFile::open(Path(program));
  const std::unique_ptr<RuntimeRules> rules = read_runtime_rules(*file);
  ASSERT_NE(rules, nullptr);
  EXPECT_TRUE(changes_stacks(program));
  UnwindTable cfi(*file);

  const std::map<std::string, NmSymbol> symbols = nm(program);
  const auto place = [&](const std::string& name, uint64_t offset) {
    return CodePlace{
        file->segments().offset_of(LinkAddress(symbols.at(name).address + offset)).value()};
  };
  for (const char* name : {"main.main", "main.outer", "main.leaf", "runtime.mallocgc"}) {
    for (uint64_t offset = 0; offset < symbols.at(name).size; offset += 4) {
      const UnwindRule expected = cfi.rule_at(place(name, offset).offset, false);
      const UnwindRule rule = rules->rule_at(place(name, offset)).value();
      ASSERT_EQ(rule.kind, UnwindRule::Kind::offsets);
      ASSERT_EQ(rule.frame.cfa_offset, expected.frame.cfa_offset) << name << '+' << offset;
      ASSERT_EQ(rule.return_address_slot, expected.return_address_slot) << name << '+' << offset;
    }
  }
  EXPECT_EQ(rules->link_at(place("runtime.mallocgc", 0)).value().kind,
            FrameLink::Kind::skips_caller);
  EXPECT_EQ(rules->link_at(place("runtime.mallocgc", 64)).value().kind, FrameLink::Kind::own);
  EXPECT_TRUE(rules->link_at(place("runtime.systemstack.abi0", 0)).value().changes_stack);
  EXPECT_EQ(rules->rule_at(place("runtime.goexit.abi0", 0)).value().kind,
            UnwindRule::Kind::outermost);
}

INSTANTIATE_TEST_SUITE_P(Architectures, GoRulesFor, testing::Values("amd64", "arm64"));

TEST(Runtimes, OtherProgramsHaveNone) {
  EXPECT_EQ(read_runtime_rules(*ElfFile::open(Path("/proc/self/exe"))), nullptr);
  EXPECT_FALSE(changes_stacks("/proc/self/exe"));
}

struct WalkedFrame {
  uint64_t pc;
  uint64_t frame_pointer;
};

std::optional<RuntimeAddress> next_after(Architecture architecture,
                                         const std::vector<WalkedFrame>& frames) {
  const std::array<uint64_t, 4> chain = {10, 20, 30, 40};
  ChainCursor cursor(architecture, WordView(bytes_of(chain)));
  for (const WalkedFrame& frame : frames) {
    Registers registers{.pc = frame.pc};
    registers.set(abi_of(architecture).frame_pointer, frame.frame_pointer);
    cursor.reach(registers, &frame != frames.data(),
                 {.kind = UnwindRule::Kind::offsets, .frame_pointer_slot = -16});
  }
  return cursor.take();
}

TEST(ChainCursor, KeepsInStepWithTheWalkOrGivesUp) {
  EXPECT_EQ(next_after(Architecture::x86_64, {{10, 100}, {20, 200}}), RuntimeAddress(30));
  // A function without a frame pointer hides its caller from the chain.
  EXPECT_EQ(next_after(Architecture::x86_64, {{10, 100}, {15, 100}, {20, 200}}),
            RuntimeAddress(30));
  EXPECT_EQ(next_after(Architecture::x86_64, {{10, 7}, {15, 100}, {20, 200}}), std::nullopt);
  EXPECT_EQ(next_after(Architecture::aarch64, {{10, 100}, {20, 100}, {30, 300}}),
            RuntimeAddress(40));
}

}  // namespace
}  // namespace op::test
