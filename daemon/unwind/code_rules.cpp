#include "daemon/unwind/code_rules.h"

#include <dwarf.h>

#include <algorithm>
#include <string>

#include "daemon/unwind/code/frame_finder.h"
#include "libop/base/byte_reader.h"

namespace op {
namespace {

using namespace std::string_view_literals;

// The function has put `pushed_bytes` on the stack and saved nothing that matters.
UnwindRule frameless_rule(Architecture architecture, int pushed_bytes = 0) {
  const Abi abi = abi_of(architecture);
  const int return_address_bytes = abi.has_link_register ? 0 : abi.word_bytes;
  UnwindRule rule{.kind = UnwindRule::Kind::offsets,
                  .cfa_register = abi.stack_pointer,
                  .return_address_slot = static_cast<int16_t>(-return_address_bytes)};
  rule.frame = {return_address_bytes + pushed_bytes, abi.callee_saved};
  return rule;
}

// `slots` gives the DWARF number of each 8-byte register in the kernel's frame.
GeneralRule kernel_frame_rule(const Abi& abi, uint64_t offset, const std::vector<uint8_t>& slots) {
  const auto slot = [&](size_t index) {
    return Expression{{DW_OP_bregx, abi.stack_pointer, offset + 8 * index}};
  };
  GeneralRule rule{.cfa = slot(0),
                   .return_address = {abi.return_address, true, slot(slots.size())},
                   .is_signal_frame = true};
  for (size_t index = 0; index < slots.size(); ++index) {
    rule.saved.push_back({slots[index], true, slot(index)});
  }
  return rule;
}

// Whether the address is at the start of `sequence`, or `split` bytes in, or just after it.
bool is_within(const CodeAround& code, std::string_view sequence, size_t split) {
  if (code.after.starts_with(sequence)) return true;
  return !code.is_return_address &&
         (code.before.ends_with(sequence) || (code.before.ends_with(sequence.substr(0, split)) &&
                                              code.after.starts_with(sequence.substr(split))));
}

uint32_t arm_instruction(std::string_view code, size_t offset = 0) {
  return ByteReader(code.substr(std::min(offset, code.size()))).u32();
}

template <typename Predicate>
std::optional<size_t> last_arm_instruction(std::string_view code, Predicate matches) {
  for (size_t end = code.size(); end >= 4; end -= 4) {
    if (matches(arm_instruction(code, end - 4))) return end - 4;
  }
  return std::nullopt;
}

}  // namespace

std::optional<GeneralRule> signal_return_rule(const CodeAround& code) {
  const Abi abi = abi_of(code.architecture);
  // mov $15, %rax; syscall. The stack pointer is at a ucontext_t.
  if (code.architecture == Architecture::x86_64 &&
      (is_within(code, "\x48\xc7\xc0\x0f\x00\x00\x00\x0f\x05"sv, 7) ||
       is_within(code, "\xb8\x0f\x00\x00\x00\x0f\x05"sv, 5))) {
    return kernel_frame_rule(abi, 40, {8, 9, 10, 11, 12, 13, 14, 15, 5, 4, 6, 3, 1, 0, 2, 7});
  }
  // mov x8, #139; svc #0. It is at a siginfo_t (128 bytes), before a ucontext_t with x0 at 184.
  if (code.architecture == Architecture::aarch64 &&
      is_within(code, "\x68\x11\x80\xd2\x01\x00\x00\xd4"sv, 4)) {
    std::vector<uint8_t> slots;
    for (uint8_t number = 0; number < Registers::kCount; ++number) slots.push_back(number);
    return kernel_frame_rule(abi, 128 + 184, slots);
  }
  return std::nullopt;
}

bool is_coroutine_exit(const CodeAround& code) {
  // mov %rbx, %rsp; mov (%rsp), %rdi
  return code.architecture == Architecture::x86_64 && code.is_return_address &&
         code.after.starts_with("\x48\x89\xdc\x48\x8b\x3c\x24"sv);
}

UnwindRule plt_rule(const CodeAround& code) {
  if (code.is_return_address) return kMissingRule;
  if (code.architecture == Architecture::aarch64) {
    constexpr size_t kHeaderBytes = 32;
    const auto pushes = [](uint32_t instruction) { return instruction == 0xa9bf7bf0; };
    const bool pushed =
        code.before.size() < kHeaderBytes && last_arm_instruction(code.before, pushes);
    return frameless_rule(code.architecture, pushed ? 16 : 0);
  }
  // To bind lazily a stub pushes its index and jumps to the header, which pushes one more word.
  const auto pushes_memory = [](std::string_view bytes) {
    return bytes.starts_with("\xff\x35"sv) || bytes.starts_with("\xff\xb3"sv);
  };
  const bool jumps_to_header =
      code.after.starts_with('\xe9') || code.after.starts_with("\xf2\xe9"sv);
  const int words = code.before.size() == 6 && pushes_memory(code.before) ? 2
                    : jumps_to_header || pushes_memory(code.after)        ? 1
                                                                          : 0;
  return frameless_rule(code.architecture, words * abi_of(code.architecture).word_bytes);
}

UnwindRule rule_from_memory(const CodeAround& code, bool is_generated) {
  const std::string bytes = std::string(code.before).append(code.after);
  CodeBytes image(code.architecture, bytes);
  GeneralRules unkept;
  FrameFinder finder(image, unkept);
  const LinkAddress address(code.before.size());
  const std::optional<UnwindRule> rule = finder.rule_near_return(address, code.is_return_address);
  const bool is_plain = rule && rule->kind == UnwindRule::Kind::offsets;
  if (!is_generated) return is_plain ? *rule : kMissingRule;
  // A runtime may write other code here later, and only the frame pointer fits all of it.
  const Abi abi = abi_of(code.architecture);
  const bool has_no_frame = is_plain && (rule->frame.preserved >> abi.frame_pointer & 1) != 0;
  return has_no_frame ? *rule : kFramePointerRule;
}

}  // namespace op
