// Stacks of sleepers, which come with no frame pointer and no link register.
#include <gmock/gmock.h>

#include "daemon/collect/stacks/missing_registers.h"
#include "daemon/unwind/code/frame_pointer.h"
#include "daemon/unwind/unwind_table.h"
#include "libop/base/byte_reader.h"
#include "libop/base/text.h"
#include "tests/support/command.h"
#include "tests/support/paths.h"

namespace op::test {
namespace {

std::optional<int32_t> distance_at_end_of(std::string_view body) {
  // push %rbp; mov %rsp, %rbp; push %rbx; sub $24, %rsp; BODY; call *%rax; leave; ret
  const std::string code =
      "\x55\x48\x89\xe5\x53\x48\x83\xec\x18" + std::string(body) + "\xff\xd0\xc9\xc3";
  CodeBytes image(Architecture::x86_64, code);
  return find_frame_pointer_distance(image, {LinkAddress(0), LinkAddress(code.size())},
                                     LinkAddress(code.size() - 3));
}

TEST(SleepersFramePointer, FollowsFromThePrologueUnlessTheFrameMayGrow) {
  EXPECT_EQ(distance_at_end_of(""), 32);
  EXPECT_EQ(distance_at_end_of("\x6a\x01\x6a\x02"), 48);                // two arguments are pushed
  EXPECT_EQ(distance_at_end_of("\xff\xe1\x90"), 32);                    // a case of a switch
  EXPECT_EQ(distance_at_end_of("\x74\x03\x48\x29\xc4"), std::nullopt);  // alloca on one path
  EXPECT_EQ(distance_at_end_of("\x48\x83\xe4\xc0"), std::nullopt);      // realigned
  EXPECT_EQ(distance_at_end_of("\x50\x75\xfd"), std::nullopt);          // a loop that pushes
}

// In these, code has the same offset as address.
class ArmBinary final : public Binary {
 public:
  explicit ArmBinary(const std::string& path)
      : Binary({.path = path}), file_(ElfFile::open(Path(path))), table_(*file_) {}
  UnwindTable* unwind_table() override { return &table_; }

  // By objdump: where the first instruction of the function that has this text ends.
  uint64_t after(const std::string& function, std::string_view text) const {
    const std::string listing =
        run_ok({"aarch64-linux-gnu-objdump", "--disassemble=" + function, path()});
    for (const std::string& line : split(listing, '\n')) {
      if (line.find(text) != std::string::npos) return std::stoull(line, nullptr, 16) + 4;
    }
    return 0;
  }

 private:
  std::unique_ptr<ElfFile> file_;
  UnwindTable table_;
};

TEST(SleepersLinkRegister, IsFoundThroughTheCallersCaller) {
  SKIP_UNLESS_INSTALLED("aarch64-linux-gnu-gcc");
  constexpr uint64_t kProgram = 0x1000'0000;
  constexpr uint64_t kLibrary = 0x2000'0000;
  const TempDir dir;
  const auto program = std::make_shared<ArmBinary>(
      compile("wall/leaf_calls.c", dir / "program", {}, "aarch64-linux-gnu-gcc"));
  const auto libc = std::make_shared<ArmBinary>(
      std::string(trim(run_ok({"aarch64-linux-gnu-gcc", "-print-file-name=libc.so.6"}))));
  AddressSpace space;
  space.add({RuntimeAddress(kProgram), RuntimeAddress(kLibrary), FileOffset(), program});
  space.add({RuntimeAddress(kLibrary), RuntimeAddress(2 * kLibrary), FileOffset(), libc});
  const auto link_for = [&](uint64_t pc, uint64_t slot, uint64_t word) {
    const Abi abi = abi_of(Architecture::aarch64);
    const std::string stack = std::string(slot, '\0').append(bytes_of(word)).append(256, '\0');
    Registers registers{.pc = pc};
    registers.set(abi.stack_pointer, 0x7000'0000);
    StackWalker walker(Architecture::aarch64, registers, stack);
    const Mapping& mapping = *space.find(RuntimeAddress(pc));
    const UnwindRule rule =
        mapping.binary->unwind_table()->rule_at(mapping.offset_of(RuntimeAddress(pc)), false);
    MissingRegisters().supply(walker, abi, rule, mapping, space);
    return walker.registers().values[abi.return_address];
  };
  const uint64_t in_syscall = kLibrary + libc->after("syscall", "svc");
  const uint64_t in_own_leaf = kProgram + program->after("own_leaf", "svc");
  const uint64_t after_raw = kProgram + program->after("main", "<calls_raw>");
  const uint64_t after_jumps = kProgram + program->after("main", "<jumps>");

  EXPECT_EQ(link_for(in_syscall, 8, after_raw),
            kProgram + program->after("calls_raw", "<syscall@plt>"));
  EXPECT_EQ(link_for(in_own_leaf, 8, after_jumps),
            kProgram + program->after("calls_own", "<own_leaf>"));
  EXPECT_EQ(link_for(in_syscall, 24, after_raw), 0) << "a stale word";
  EXPECT_EQ(link_for(in_syscall, 8, after_jumps), 0) << "another function's";
}

}  // namespace
}  // namespace op::test
