#include <dwarf.h>
#include <linux/perf_event.h>

#include "daemon/unwind/expression.h"
#include "tests/unit/daemon/unwind/fake_thread.h"

namespace op::test {
namespace {

using testing::ElementsAre;

// A made-up program, in which each address has its own kind of rule.
constexpr uint64_t kPlain = 0x1000;  // a 16-byte frame
constexpr uint64_t kJit = 0x2000;
constexpr uint64_t kEntry = 0x3000;
constexpr uint64_t kStuck = 0x4000;  // its CFI never moves the stack pointer

UnwindRule made_up_rule(uint64_t pc, bool /*is_return_address*/) {
  if (pc == kJit) return kFramePointerRule;
  if (pc == kEntry) return {.kind = UnwindRule::Kind::outermost};
  if (pc != kPlain && pc != kStuck) return {};
  UnwindRule rule{.kind = UnwindRule::Kind::offsets, .cfa_register = 7, .return_address_slot = -8};
  rule.frame = {pc == kPlain ? 16 : 0, abi_of(Architecture::x86_64).callee_saved};
  return rule;
}

FakeThread recursion(size_t depth, size_t copy_bytes) {
  FakeThread thread(Architecture::x86_64, kPlain, 16 * depth);
  for (size_t i = 0; i < depth; ++i) thread.store(16 * i + 8, i + 1 < depth ? kPlain : kEntry);
  thread.stack.resize(std::min(copy_bytes, thread.stack.size()));
  return thread;
}

TEST(Walker, SaysWhyAStackEnds) {
  FakeThread whole = recursion(300, 1 << 20);
  EXPECT_EQ(whole.walk(made_up_rule), StackEnd::complete);
  EXPECT_EQ(whole.frames.size(), 301);

  FakeThread cut = recursion(300, 1600);
  EXPECT_EQ(cut.walk(made_up_rule), StackEnd::copy_too_short);
  EXPECT_EQ(cut.frames.size(), 101);

  FakeThread deep = recursion(10000, 1 << 20);
  EXPECT_EQ(deep.walk(made_up_rule), StackEnd::too_deep);
  EXPECT_EQ(deep.frames.size(), kMaxStackDepth);
}

TEST(Walker, GarbageEndsTheStackAtOnce) {
  FakeThread no_stack = recursion(1, 0);
  EXPECT_EQ(no_stack.walk(made_up_rule), StackEnd::bad_frame);
  for (const uint64_t return_address : {uint64_t{0}, uint64_t{0xdead}}) {
    FakeThread thread = recursion(4, 64);
    thread.store(8, return_address);
    EXPECT_EQ(thread.walk(made_up_rule), StackEnd::bad_frame);
    EXPECT_THAT(thread.frames, ElementsAre(kPlain));
  }
  FakeThread stuck = recursion(4, 64);
  stuck.store(8, kStuck);
  EXPECT_EQ(stuck.walk(made_up_rule), StackEnd::bad_frame);
  EXPECT_THAT(stuck.frames, ElementsAre(kPlain, kStuck));
}

TEST(Walker, FollowsFramePointersOnEveryArchitecture) {
  for (const auto architecture :
       {Architecture::x86_64, Architecture::x86_32, Architecture::aarch64}) {
    FakeThread thread(architecture, kJit);
    thread.registers.set(thread.abi.frame_pointer, kStackStart + 32);
    thread.store(32, kStackStart + 96);
    thread.store(32 + thread.abi.word_bytes, kJit);
    thread.store(96 + thread.abi.word_bytes, kEntry);
    EXPECT_EQ(thread.walk(made_up_rule), StackEnd::complete);
    EXPECT_THAT(thread.frames, ElementsAre(kJit, kJit, kEntry));

    thread.store(32, kStackStart + 32);  // a loop
    EXPECT_EQ(thread.walk(made_up_rule), StackEnd::no_unwind_info);
    EXPECT_THAT(thread.frames, ElementsAre(kJit, kJit));
  }
}

TEST(Walker, ARegisterThatIsNoFramePointerInventsNoCaller) {
  for (const uint64_t value : {uint64_t{0}, uint64_t{42}, kStackStart + 3, kStackStart - 16,
                               kStackStart + 64, kStackStart + 128, ~uint64_t{7}}) {
    FakeThread thread(Architecture::x86_64, kJit);
    thread.registers.set(thread.abi.frame_pointer, value);
    thread.store(72, 0xdead);
    EXPECT_EQ(thread.walk(made_up_rule), StackEnd::no_unwind_info) << value;
    EXPECT_THAT(thread.frames, ElementsAre(kJit));
  }
}

TEST(PerfRegisters, AreRenumberedAsInDwarf) {
  std::string values;
  for (uint64_t i = 0; i < 33; ++i) values += bytes_of(0x100000000 + i);
  const uint64_t x86_mask = perf_register_mask(Architecture::x86_64);
  const Registers wide = Registers::from_perf(Architecture::x86_64, x86_mask, values);
  EXPECT_EQ(wide.pc, 0x100000008);
  EXPECT_EQ(wide.values[3], 0x100000001);   // rbx
  EXPECT_EQ(wide.values[7], 0x100000007);   // rsp
  EXPECT_EQ(wide.values[15], 0x100000010);  // r15
  ASSERT_EQ(process_architecture(Architecture::x86_64, PERF_SAMPLE_REGS_ABI_32),
            Architecture::x86_32);
  EXPECT_EQ(Registers::from_perf(Architecture::x86_32, x86_mask, values).values[4], 7);  // esp
  const Registers arm = Registers::from_perf(Architecture::aarch64,
                                             perf_register_mask(Architecture::aarch64), values);
  EXPECT_EQ(arm.pc, 0x100000020);
  EXPECT_EQ(arm.values[31], 0x10000001f);
  EXPECT_FALSE(Registers::from_perf(Architecture::x86_64, x86_mask, values.substr(0, 20)).has(7));
}

TEST(Expressions, ComputeAndRefuse) {
  FakeThread thread(Architecture::x86_64, 0);
  thread.store(24, 0x1122334455);
  const StackCopy stack{kStackStart, thread.stack};
  const auto run = [&](const Expression& code) {
    return evaluate(code, {thread.registers, stack});
  };
  EXPECT_EQ(run({{DW_OP_breg7, 24}, {DW_OP_deref}, {DW_OP_plus_uconst, 8}}).value, 0x112233445d);
  EXPECT_EQ(run({{DW_OP_breg7, 24}, {DW_OP_deref_size, 2}}).value, 0x4455);
  EXPECT_EQ(run({{DW_OP_lit9}, {DW_OP_lit2}, {DW_OP_minus}}).value, 7);
  EXPECT_EQ(run({{DW_OP_lit1}, {DW_OP_lit2}, {DW_OP_lit3}, {DW_OP_rot}}).value, 2);
  EXPECT_EQ(run({{DW_OP_lit5}, {DW_OP_lit1}, {DW_OP_bra, 4}, {DW_OP_lit6}}).value, 5);
  EXPECT_EQ(run({{DW_OP_lit8}, {DW_OP_deref}}).status, Evaluation::Status::unreadable);
  EXPECT_EQ(run({{DW_OP_bregx, 99}}).status, Evaluation::Status::unknown_register);
  for (const Expression& bad : {Expression{}, Expression{{DW_OP_plus}}, Expression{{DW_OP_skip, 0}},
                                Expression{{DW_OP_lit1}, {DW_OP_lit0}, {DW_OP_div}},
                                Expression{{DW_OP_lit1}, {DW_OP_skip, 0}}}) {
    EXPECT_EQ(run(bad).status, Evaluation::Status::invalid);
  }
}

}  // namespace
}  // namespace op::test
