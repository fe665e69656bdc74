// An input is a byte that picks the architecture, an .eh_frame, a stack, and some machine code.
#include <dwarf.h>
#include <elf.h>

#include "daemon/unwind/cfi_reader.h"
#include "daemon/unwind/code/frame_finder.h"
#include "daemon/unwind/code/thread_starts.h"
#include "daemon/unwind/code_rules.h"
#include "libop/elf/section_contents.h"
#include "tests/fuzz/targets/targets.h"
#include "tests/support/synthetic_records.h"

namespace op::fuzz {
namespace {

constexpr uint64_t kFunctionStart = 0x1000;
constexpr uint64_t kStackBottom = 0x8000;

std::unique_ptr<ElfFile> file_with_cfi(Architecture architecture, std::string_view cfi) {
  const bool wide = architecture != Architecture::x86_32;
  Elf64_Ehdr header{.e_ident = {0x7f, 'E', 'L', 'F', ELFCLASS64, ELFDATA2LSB, EV_CURRENT},
                    .e_machine = EM_386};
  if (!wide) header.e_ident[EI_CLASS] = ELFCLASS32;
  if (wide) header.e_machine = architecture == Architecture::aarch64 ? EM_AARCH64 : EM_X86_64;
  return assemble_sections(*ElfFile::from_bytes(std::string(bytes_of(header))),
                           {{".eh_frame", cfi}});
}

// Gives the number of frames.
template <typename RuleAt>
unsigned walk_from(uint64_t pc, Architecture architecture, std::string_view stack, RuleAt rule_at) {
  Registers registers{.pc = pc};
  for (unsigned number = 0; number < Registers::kCount; ++number) {
    registers.set(number, kStackBottom + 16);
  }
  registers.set(abi_of(architecture).stack_pointer, kStackBottom);
  registers.set(abi_of(architecture).return_address, pc);
  constexpr unsigned kDepth = 16;
  unsigned frames = 0;
  UnwindRule rule;
  const auto visit = [&](RuntimeAddress address, bool is_return_address) {
    ++frames;
    rule = rule_at(address.value, is_return_address);
    return &rule;
  };
  StackWalker(architecture, registers, stack).walk(visit, kDepth);
  require(frames <= kDepth, "a walk ends at its depth");
  return frames;
}

bool parse_cfi(std::string_view input) {
  ByteReader reader(input);
  const auto architecture = static_cast<Architecture>(reader.u8() % 3);
  input = reader.rest();
  const std::unique_ptr<ElfFile> file = file_with_cfi(architecture, take_part(input));
  const std::string_view stack = take_part(input);
  GeneralRules general_rules;
  CfiReader cfi(FrameEntries::eh_frame(*file, kMaxUnwindTableBytes), architecture, general_rules);
  unsigned frames = 0;
  for (const uint64_t pc : {kFunctionStart, kFunctionStart + 4, kFunctionStart + 63}) {
    frames += walk_from(pc, architecture, stack, [&](uint64_t address, bool) {
      return cfi.rule_at(LinkAddress(address)).value_or(kFramePointerRule);
    });
  }
  CodeBytes image(architecture, input);
  FrameFinder finder(image, general_rules);
  walk_from(input.size() / 2, architecture, stack, [&](uint64_t address, bool is_return_address) {
    const size_t at = address % (input.size() + 1);
    const CodeAround code{architecture, input.substr(0, at), input.substr(at), is_return_address};
    if (auto signal = signal_return_rule(code)) return general_rules.keep(std::move(*signal));
    if (clone_part_at(image, LinkAddress(at)) == ClonePart::child) return kMissingRule;
    if (at % 3 != 0) return at % 3 == 2 ? plt_rule(code) : rule_from_memory(code, true);
    return finder.rule_at(LinkAddress(at), is_return_address).value_or(kFramePointerRule);
  });
  return frames > 3;
}

std::string cfi_bytes(std::initializer_list<int> values) {
  return {values.begin(), values.end()};
}

// A common entry and one function of 64 bytes.
std::string cfi_seed(Architecture architecture, const std::string& augmentation,
                     const std::string& program) {
  using test::RecordWriter;
  const Abi abi = abi_of(architecture);
  const auto entry = [](std::string body) {
    body.resize((body.size() + 3) / 4 * 4);
    return RecordWriter::pack(static_cast<uint32_t>(body.size())) + body;
  };
  const std::string common =
      entry(RecordWriter::pack(0U, '\1') + augmentation +
            cfi_bytes({0, 1, 0x80 - abi.word_bytes, abi.return_address, 1, DW_EH_PE_udata4,
                       DW_CFA_def_cfa, abi.stack_pointer, abi.word_bytes,
                       DW_CFA_offset + abi.return_address, 1}));
  const std::string function = entry(
      RecordWriter::pack(static_cast<uint32_t>(common.size() + 4), 0x1000U, 64U, '\0') + program);
  std::string stack;
  for (int word = 0; word < 8; ++word) stack += bytes_of(kFunctionStart + 8);
  return static_cast<char>(architecture) + common + function + entry("") + kNextPart + stack +
         kNextPart + "\x55\x48\x89\xe5\xff\x35\xc3\xe9\xfd\x7b\xbf\xa9\xfd\x03";
}

Inputs cfi_seeds() {
  const std::string offsets =
      cfi_bytes({DW_CFA_advance_loc + 1, DW_CFA_def_cfa_offset, 16, DW_CFA_offset + 6, 2,
                 DW_CFA_remember_state, DW_CFA_advance_loc + 8, DW_CFA_def_cfa_register, 6,
                 DW_CFA_register, 3, 1, DW_CFA_advance_loc1, 8, DW_CFA_restore_state});
  const std::string expressions = cfi_bytes({DW_CFA_def_cfa_expression,
                                             12,
                                             DW_OP_breg7,
                                             8,
                                             DW_OP_breg16,
                                             0,
                                             DW_OP_lit15,
                                             DW_OP_and,
                                             DW_OP_lit11,
                                             DW_OP_ge,
                                             DW_OP_lit3,
                                             DW_OP_shl,
                                             DW_OP_plus,
                                             DW_OP_nop,
                                             DW_CFA_val_expression,
                                             3,
                                             8,
                                             DW_OP_breg7,
                                             0,
                                             DW_OP_deref,
                                             DW_OP_dup,
                                             DW_OP_bra,
                                             1,
                                             0,
                                             DW_OP_neg,
                                             DW_CFA_expression,
                                             6,
                                             2,
                                             DW_OP_breg7,
                                             8});
  return {cfi_seed(Architecture::x86_64, "zR", offsets),
          cfi_seed(Architecture::x86_32, "zR", offsets),
          cfi_seed(Architecture::aarch64, "zR", offsets),
          cfi_seed(Architecture::x86_64, "zRS", expressions)};
}

}  // namespace

const Target kCfi{"cfi", parse_cfi, cfi_seeds};

}  // namespace op::fuzz
