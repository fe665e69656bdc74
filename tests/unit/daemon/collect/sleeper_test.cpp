// Stacks of sleepers, which come with no frame pointer and no link register.
#include <gmock/gmock.h>

#include "daemon/collect/missing_registers.h"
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

  // By objdump: the end of each instruction of a function that has this text, and its operand.
  std::vector<std::pair<uint64_t, std::string>> find(const Words& range,
                                                     std::string_view text) const {
    Words command{"aarch64-linux-gnu-objdump", "-d", "--no-show-raw-insn", path()};
    command.insert(command.end(), range.begin(), range.end());
    std::vector<std::pair<uint64_t, std::string>> found;
    for (const std::string& line : split(run_ok(command), '\n')) {
      if (line.find(":\t") == std::string::npos || line.find(text) == std::string::npos) continue;
      found.emplace_back(std::stoull(line, nullptr, 16) + 4, split(line, '\t').back());
    }
    return found;
  }
  static Words range_from(uint64_t start, uint64_t size) {
    return {fmt::format("--start-address={}", start),
            fmt::format("--stop-address={}", start + size)};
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
    Registers registers{.pc = kLibrary + pc};
    registers.set(abi.stack_pointer, 0x7000'0000);
    StackWalker walker(Architecture::aarch64, registers, stack);
    MissingRegisters().supply(walker, abi, libc->unwind_table()->rule_at(FileOffset(pc), false),
                              *space.find(RuntimeAddress(kLibrary)), space);
    return walker.registers().values[abi.return_address];
  };
  const auto after_call_of = [&](const std::string& caller, std::string_view callee) {
    return kProgram + program->find({"--disassemble=" + caller}, callee).at(0).first;
  };

  const uint64_t in_syscall = libc->find({"--disassemble=syscall"}, "svc").at(0).first;
  const uint64_t in_main = after_call_of("main", "<calls_raw>");
  EXPECT_EQ(link_for(in_syscall, 8, in_main), after_call_of("calls_raw", "<syscall@plt>"));
  EXPECT_EQ(link_for(in_syscall, 24, in_main), 0) << "a stale word";
  const uint64_t after_lock = after_call_of("main", "<pthread_mutex_lock@plt>");
  EXPECT_EQ(link_for(in_syscall, 8, after_lock), 0) << "another function's";

  // The function that waits for a mutex has no name, but begins with no frame and makes the call.
  const uint64_t lock =
      libc->unwind_table()->find_function("pthread_mutex_lock").value_or(FileOffset()).value;
  int waiters = 0;
  for (const auto& [returns_to, operand] : libc->find(ArmBinary::range_from(lock, 300), "\tbl\t")) {
    const Words start = ArmBinary::range_from(std::stoull(operand, nullptr, 16), 80);
    const auto calls = libc->find(start, "svc");
    if (calls.empty() || waiters++ > 0) continue;
    EXPECT_EQ(link_for(calls[0].first, 8, after_lock), kLibrary + returns_to);
  }
  EXPECT_GT(waiters, 0);
}

}  // namespace
}  // namespace op::test
