#pragma once

#include <vector>

#include "daemon/unwind/cfi_reader.h"
#include "daemon/unwind/code/file_code.h"
#include "daemon/unwind/code/frame_finder.h"

namespace op::test {

// The code of a binary, as if it had been stripped of symbols and unwind tables.
class StrippedCode final : public CodeImage {
 public:
  explicit StrippedCode(FileCode& code) : CodeImage(code.architecture()), code_(code) {}

  std::string_view bytes_at(LinkAddress address) override { return code_.bytes_at(address); }
  std::optional<std::string> import_at(LinkAddress address) override {
    return code_.import_at(address);
  }

 private:
  FileCode& code_;
};

// How the rules that come from instructions compare with the compiler's own tables.
struct InferenceScore {
  size_t right = 0;
  size_t missing = 0;
  std::vector<uint64_t> wrong;  // addresses
};

// Whether both find the same return address. They may get there from different registers.
inline bool finds_same_caller(const UnwindRule& truth, const UnwindRule& found, const Abi& abi) {
  if (found.kind != UnwindRule::Kind::offsets) return false;
  if (truth.cfa_register == found.cfa_register) {
    if (truth.frame.cfa_offset != found.frame.cfa_offset) return false;
  } else if (found.cfa_register == abi.frame_pointer &&
             found.frame.cfa_offset != -truth.frame_pointer_slot) {
    return false;
  }
  // On AArch64 the link register and its slot hold the same for a while.
  return truth.return_address_slot == found.return_address_slot || truth.return_address_slot == 0 ||
         found.return_address_slot == 0;
}

// Tries every `stride`th instruction that has CFI, and where that is a call, its return address.
inline InferenceScore score_inference(const ElfFile& file, CodeImage& code, size_t stride) {
  GeneralRules general_rules;
  FrameEntries entries = FrameEntries::eh_frame(file, kMaxUnwindTableBytes);
  const std::vector<AddressRange> functions = entries.ranges();
  CfiReader cfi(std::move(entries), code.architecture(), general_rules);
  FrameFinder finder(code, general_rules);
  InferenceScore score;
  const auto check = [&](const UnwindRule& truth, LinkAddress address, bool is_return_address) {
    const std::optional<UnwindRule> found = finder.rule_at(address, is_return_address);
    if (!found) {
      ++score.missing;
    } else if (finds_same_caller(truth, *found, abi_of(code.architecture()))) {
      ++score.right;
    } else {
      score.wrong.push_back(address.value);
    }
  };
  size_t count = 0;
  for (const AddressRange& function : functions) {
    if (code.import_at(function.start)) continue;
    bool is_reached = true;
    for (LinkAddress address = function.start; address < function.end;) {
      const Instruction instruction = code.instruction_at(address);
      const LinkAddress next = address + instruction.size;
      is_reached |= instruction.flow != Flow::padding;
      const auto truth = is_reached && ++count % stride == 0 ? cfi.rule_at(address) : std::nullopt;
      const bool calls = instruction.is_call();
      if (truth && truth->kind == UnwindRule::Kind::offsets) {
        check(*truth, address, false);
        if (calls) check(*truth, next, true);
      }
      is_reached &= instruction.falls_through() && !calls;
      address = next;
    }
  }
  return score;
}

}  // namespace op::test
