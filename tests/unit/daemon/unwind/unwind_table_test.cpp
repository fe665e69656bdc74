#include "daemon/unwind/unwind_table.h"

#include <dwarf.h>
#include <elf.h>
#include <elfutils/libdw.h>

#include <numeric>
#include <random>

#include "libop/base/handle.h"
#include "libop/base/text.h"
#include "tests/support/binutils.h"
#include "tests/support/command.h"
#include "tests/support/paths.h"
#include "tests/unit/daemon/unwind/fake_thread.h"

namespace op::test {
namespace {

using Kind = UnwindRule::Kind;

// A caller outside the library, at which every stack is complete.
constexpr uint64_t kOutside = 0x7000000;

// A library that is mapped at its link-time addresses.
class Library {
 public:
  void load(const std::string& path) {
    file = ElfFile::open(Path(path));
    table_ = std::make_unique<UnwindTable>(*file);
  }
  void build(const std::string& source, const std::string& compiler, Words flags = {}) {
    flags.insert(flags.end(), {"-shared", "-nostdlib", "-Wl,--eh-frame-hdr"});
    load(compile(source, dir / "rows.so", flags, compiler));
    symbols_ = nm(dir / "rows.so");
  }

  uint64_t operator[](const std::string& label) const { return symbols_.at(label).address; }
  UnwindRule rule(uint64_t pc, bool is_return_address = false) const {
    if (pc == kOutside) return {.kind = Kind::outermost};
    const std::optional<FileOffset> offset = file->segments().offset_of(LinkAddress(pc));
    return offset ? table_->rule_at(*offset, is_return_address) : UnwindRule();
  }
  // The frames of a complete stack; none if it is cut.
  std::vector<uint64_t> unwind(FakeThread& thread) const {
    const StackEnd end =
        thread.walk([this](uint64_t pc, bool is_return) { return rule(pc, is_return); });
    return end == StackEnd::complete ? thread.frames : std::vector<uint64_t>();
  }

  TempDir dir;
  std::unique_ptr<ElfFile> file;

 private:
  std::unique_ptr<UnwindTable> table_;
  std::map<std::string, NmSymbol> symbols_;
};

using Frames = std::vector<uint64_t>;

class X86Rows : public testing::Test {
 protected:
  void SetUp() override {
    SKIP_UNLESS_INSTALLED("x86_64-linux-gnu-gcc");
    library.build("stacks/rows_x86_64.s", "x86_64-linux-gnu-gcc");
  }
  FakeThread at(const std::string& label) const { return {Architecture::x86_64, library[label]}; }

  Library library;
};

// libdw 0.188 says that the later row starts before the earlier one.
TEST_F(X86Rows, TheRowAfterRestoreStateDoesNotHideTheEpilogue) {
  EXPECT_EQ(library.rule(library["after_restore"]).frame.cfa_offset, 16);
  EXPECT_EQ(library.rule(library["in_epilogue"]).frame.cfa_offset, 8);
  EXPECT_EQ(library.rule(library["after_restore"]).frame.cfa_offset, 16);
}

// libdw 0.188 says that it is undefined.
TEST_F(X86Rows, AnUntouchedRbxReachesTheCallerThatNeedsIt) {
  FakeThread thread = at("in_epilogue");
  thread.registers.set(3, kStackStart + 64);
  thread.store(0, library["in_realigned"]);
  thread.store(72, kOutside);
  EXPECT_EQ(library.unwind(thread),
            (Frames{library["in_epilogue"], library["in_realigned"], kOutside}));
}

TEST_F(X86Rows, APoppedFramePointerIsStillInItsRegister) {
  FakeThread thread = at("in_epilogue");
  thread.registers.set(6, kStackStart + 64);
  thread.store(0, library["in_framed"]);
  thread.store(72, kOutside);
  EXPECT_EQ(library.unwind(thread),
            (Frames{library["in_epilogue"], library["in_framed"], kOutside}));
}

TEST_F(X86Rows, OnlyAReturnAddressIsLookedUpAByteBack) {
  EXPECT_EQ(library.rule(library["looping"], false).cfa_register, 7);
  EXPECT_EQ(library.rule(library["looping"], true).cfa_register, 3);
}

TEST_F(X86Rows, AnEndlessExpressionEndsTheStack) {
  FakeThread thread = at("in_looping");
  thread.store(0, kOutside);
  EXPECT_EQ(library.unwind(thread), Frames{});
}

TEST_F(X86Rows, WithoutCfiTheCallerIsNeverSkipped) {
  // Each of these has put so many bytes on the stack. The frame pointer is still the caller's.
  const std::map<uint64_t, int> pushed = {{library["framed"], 0},
                                          {library["framed"] + 1, 8},
                                          {library["in_framed"] + 1, 0},
                                          {library["in_frameless"], 0},
                                          {library["in_pusher"], 8}};
  for (const auto& [pc, bytes] : pushed) {
    FakeThread thread(Architecture::x86_64, pc);
    thread.registers.set(6, kStackStart + 64);
    thread.store(0, kStackStart + 64);  // what a push would have put there
    thread.store(bytes, library["in_framed"]);
    thread.store(72, kOutside);
    EXPECT_EQ(library.unwind(thread), (Frames{pc, library["in_framed"], kOutside}));
  }
}

TEST_F(X86Rows, ASignalTrampolineWithoutCfiIsKnownByItsCode) {
  FakeThread thread = at("in_frameless");
  thread.store(0, library["restorer"]);
  thread.store(8 + 160, kStackStart + 512);  // uc_mcontext's rsp and rip
  thread.store(8 + 168, library["looping"]);
  thread.store(512, kOutside);
  EXPECT_EQ(library.unwind(thread),
            (Frames{library["in_frameless"], library["restorer"], library["looping"], kOutside}));
}

TEST_F(X86Rows, CodeThatDoesNotTellItsDepthHasNoRule) {
  EXPECT_EQ(library.rule(library["in_unsteady"]).kind, Kind::missing);
}

TEST_F(X86Rows, WhatFollowsALastCallIsNotItsFunction) {
  EXPECT_EQ(library.rule(library["in_doomed"], true).frame.cfa_offset, 32);
}

TEST_F(X86Rows, OnlyTheParentHasCallersAfterClone) {
  FakeThread thread = at("after_clone");
  thread.store(0, kOutside);
  EXPECT_EQ(library.unwind(thread), (Frames{library["after_clone"], kOutside}));
  thread.registers.set(0, 0);
  EXPECT_EQ(library.unwind(thread), Frames{library["after_clone"]});
  EXPECT_EQ(library.rule(library["in_child"], true).kind, Kind::outermost);
}

TEST_F(X86Rows, VforkHasItsReturnAddressInARegister) {
  FakeThread thread = at("in_vfork");
  thread.registers.set(1, kOutside);
  EXPECT_EQ(library.unwind(thread), (Frames{library["in_vfork"], kOutside}));
}

// Its instructions lead nowhere, so only a table can give the rule.
TEST_F(X86Rows, TheDebugFileIsAskedForWhatTheBinaryLacks) {
  const std::string path = library.dir / "bare.so";
  write_file(library.dir / "bare.s",
             ".cfi_sections .debug_frame\n.cfi_startproc\n.cfi_def_cfa_offset 40\n"
             "jmp *%rax\n.cfi_endproc\n");
  run_ok({"x86_64-linux-gnu-gcc", "-shared", "-nostdlib", library.dir / "bare.s", "-o", path});
  run_ok({"x86_64-linux-gnu-objcopy", "--only-keep-debug", path, path + ".debug"});
  run_ok({"x86_64-linux-gnu-objcopy", "--strip-all", path});
  const auto file = ElfFile::open(Path(path));
  const FileOffset start = file->find_section(".text")->offset;
  EXPECT_EQ(UnwindTable(*file).rule_at(start, false).kind, Kind::missing);
  UnwindTable table(*file, [&] { return ElfFile::open(Path(path + ".debug")); });
  EXPECT_EQ(table.rule_at(start, false).frame.cfa_offset, 40);
}

TEST_F(X86Rows, StubsAreLeftWithOrWithoutCfi) {
  for (const std::string linker : {"bfd", "lld"}) {
    SKIP_UNLESS_INSTALLED("ld." + linker);
    library.build("stacks/rows_x86_64.s", "x86_64-linux-gnu-gcc", {"-fuse-ld=" + linker});
    const uint64_t plt = library.file->find_section(".plt")->address.value;
    for (const auto& [offset, pushed] :
         std::map<int, int>{{0, 8}, {6, 16}, {16, 0}, {22, 0}, {27, 8}}) {
      FakeThread thread(Architecture::x86_64, plt + offset);
      thread.store(pushed, kOutside);
      EXPECT_EQ(library.unwind(thread), (Frames{plt + offset, kOutside})) << linker << offset;
    }
  }
}

TEST_F(X86Rows, CorruptCfiEndsEveryWalk) {
  const std::string sound = read_file(library.dir / "rows.so");
  const Section index = *library.file->find_section(".eh_frame_hdr");
  const uint64_t size = library.file->find_section(".eh_frame")->range().end - index.address;
  const AddressRange text = library.file->find_section(".text")->range();
  std::mt19937 random(1);
  for (int round = 0; round < 300; ++round) {
    std::string bytes = sound;
    for (int i = 0; i < 6; ++i)
      bytes[index.offset.value + random() % size] = static_cast<char>(random());
    write_file(library.dir / "corrupt.so", bytes);
    library.load(library.dir / "corrupt.so");
    for (uint64_t pc = text.start.value; pc < text.end.value; ++pc) {
      FakeThread thread(Architecture::x86_64, pc, 256);
      for (int slot = 0; slot < 256; slot += 8)
        thread.store(slot, text.start.value + random() % text.size());
      library.unwind(thread);
      ASSERT_GE(thread.frames.size(), 1);
      ASSERT_LE(thread.frames.size(), kMaxStackDepth);
    }
  }
}

class ArmRows : public testing::Test {
 protected:
  void SetUp() override {
    SKIP_UNLESS_INSTALLED("aarch64-linux-gnu-gcc");
    library.build("stacks/rows_aarch64.s", "aarch64-linux-gnu-gcc");
  }
  FakeThread at(uint64_t pc, uint64_t link_register) const {
    FakeThread thread(Architecture::aarch64, pc);
    thread.registers.set(30, link_register);
    return thread;
  }

  Library library;
};

TEST_F(ArmRows, TheLinkRegisterAndSignedAddresses) {
  FakeThread thread = at(library["in_leaf"], library["in_signs"]);
  thread.store(16 + 8, 0x002b000000000000 | library["in_root"]);
  EXPECT_EQ(library.unwind(thread),
            (Frames{library["in_leaf"], library["in_signs"], library["in_root"]}));
}

TEST_F(ArmRows, TheLinkRegisterServesOnlyTheInnermostFrame) {
  FakeThread thread = at(library["in_leaf"], library["in_leaf"]);
  EXPECT_EQ(library.unwind(thread), Frames{});
  EXPECT_EQ(thread.frames.size(), 2);
}

TEST_F(ArmRows, CfiTakesOverAfterAStubAndAFramePointer) {
  const uint64_t stub = library.file->find_section(".plt")->range().end.value - 8;
  FakeThread thread = at(stub, library["in_framed"]);
  thread.registers.set(29, kStackStart);
  thread.store(0, kStackStart + 32);
  thread.store(8, library["in_signs"]);
  thread.store(32 + 8, library["in_signs"]);
  thread.store(32 + 48 + 8, library["in_root"]);
  EXPECT_EQ(library.unwind(thread), (Frames{stub, library["in_framed"], library["in_signs"],
                                            library["in_signs"], library["in_root"]}));
}

TEST_F(ArmRows, OnlyTheParentHasCallersAfterClone) {
  FakeThread thread = at(library["after_clone"], kOutside);
  EXPECT_EQ(library.unwind(thread), (Frames{library["after_clone"], kOutside}));
  thread.registers.set(0, 0);
  EXPECT_EQ(library.unwind(thread), Frames{library["after_clone"]});
  EXPECT_EQ(library.rule(library["in_child"], true).kind, Kind::outermost);
}

TEST_F(ArmRows, AFrameWithoutCfiOrFramePointerIsFoundFromItsEpilogue) {
  FakeThread thread = at(library["leaf"], library["in_large"]);
  thread.store(8, library["in_large"]);
  thread.store(512 + 8, kOutside);
  EXPECT_EQ(library.unwind(thread),
            (Frames{library["leaf"], library["in_large"], library["in_large"], kOutside}));
}

TEST_F(ArmRows, APrologueWithoutCfiStillHasTheLinkRegister) {
  FakeThread thread = at(library["framed"], library["in_root"]);
  EXPECT_EQ(library.unwind(thread), (Frames{library["framed"], library["in_root"]}));
}

TEST_F(ArmRows, ASignalFrameRestoresTheLinkRegister) {
  // The compiler's own headers say where the kernel puts the registers.
  write_file(library.dir / "check.c",
             "#include <signal.h>\n#include <stddef.h>\n#include <ucontext.h>\n"
             "#define AT(field) sizeof(siginfo_t) + offsetof(ucontext_t, uc_mcontext.field)\n"
             "_Static_assert(AT(regs[30]) == 552 && AT(sp) == 560 && AT(pc) == 568, \"\");\n");
  run_ok({"aarch64-linux-gnu-gcc", "-fsyntax-only", library.dir / "check.c"});
  FakeThread thread = at(library["leaf"], library["restorer"]);
  thread.store(552, library["in_root"]);
  thread.store(560, kStackStart + 800);
  thread.store(568, library["signs"]);
  EXPECT_EQ(library.unwind(thread),
            (Frames{library["leaf"], library["restorer"], library["signs"], library["in_root"]}));
}

// From the CFA; 0 if libdw has no rule for the register, and nothing if that is an expression.
std::optional<int64_t> libdw_slot(Dwarf_Frame* row, int number) {
  Dwarf_Op storage[3];
  Dwarf_Op* operations = nullptr;
  size_t count = 0;
  dwarf_frame_register(row, number, storage, &operations, &count);
  if (count == 0) return 0;
  if (count != 2 || operations[1].atom != DW_OP_plus_uconst) return std::nullopt;
  return static_cast<int64_t>(operations[1].number);
}

bool agrees_with_libdw(const UnwindRule& rule, Dwarf_Frame* row, const Abi& abi) {
  Dwarf_Op* cfa = nullptr;
  size_t count = 0;
  dwarf_frame_cfa(row, &cfa, &count);
  const std::optional<int64_t> return_slot = libdw_slot(row, abi.return_address);
  if (rule.kind == Kind::outermost) return return_slot == 0;
  if (rule.kind == Kind::general) return true;
  if (rule.kind != Kind::offsets && rule.kind != Kind::after_clone) return false;
  return count == 1 && rule.cfa_register == cfa->number &&
         rule.frame.cfa_offset == static_cast<int64_t>(cfa->number2) &&
         return_slot == rule.return_address_slot &&
         libdw_slot(row, abi.frame_pointer) == rule.frame_pointer_slot &&
         libdw_slot(row, abi.base_pointer) == rule.base_pointer_slot;
}

void check_every_address(const std::string& compiler, Architecture architecture) {
  SKIP_UNLESS_INSTALLED(compiler);
  const Path path = trim(run_ok({compiler, "-print-file-name=libc.so.6"}));
  Library library;
  library.load(path);
  const std::unique_ptr<ElfFile> reference = ElfFile::open(path);
  const Handle<Dwarf_CFI, dwarf_cfi_end> cfi(dwarf_getcfi_elf(reference->handle()));
  const AddressRange text = reference->find_section(".text")->range();
  const uint64_t step = architecture == Architecture::aarch64 ? 4 : 1;
  std::vector<uint64_t> order(text.size() / step);
  std::iota(order.begin(), order.end(), 0);
  std::shuffle(order.begin(), order.end(), std::mt19937(1));

  const Abi abi = abi_of(architecture);
  size_t simple = 0;
  for (const uint64_t index : order) {
    const uint64_t address = text.start.value + index * step;
    Dwarf_Frame* row = nullptr;
    if (dwarf_cfi_addrframe(cfi.get(), address, &row) != 0) continue;
    const Handle<Dwarf_Frame, std::free> owned(row);
    const UnwindRule rule = library.rule(address);
    if (!agrees_with_libdw(rule, row, abi)) FAIL() << std::hex << address;
    if (rule.kind == Kind::offsets) ++simple;
  }
  EXPECT_GT(simple, order.size() * 9 / 10);
}

TEST(Libc, RulesEqualLibdwAtEveryAddressOfX86) {
  check_every_address("x86_64-linux-gnu-gcc", Architecture::x86_64);
}

TEST(Libc, RulesEqualLibdwAtEveryAddressOfArm) {
  check_every_address("aarch64-linux-gnu-gcc", Architecture::aarch64);
}

}  // namespace
}  // namespace op::test
