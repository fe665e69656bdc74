#pragma once

#include <optional>

#include "daemon/unwind/registers.h"
#include "daemon/unwind/unwind_rule.h"
#include "libop/base/addresses.h"
#include "libop/base/word_view.h"

namespace op {

// Keeps a place in the kernel's chain of frame pointers while the stack's copy is unwound, so that
// the chain can take over where the callers are on another stack. Each frame pointer that the walk
// passes must agree with the chain: code that uses the register for data makes a chain of garbage.
class ChainCursor {
 public:
  // `chain` is the user's part, which starts with the sampled address.
  ChainCursor(Architecture architecture, const WordView& chain)
      : abi_(abi_of(architecture)), chain_(chain) {}

  // For each frame of the walk, with its registers and its own rule.
  void reach(const Registers& registers, bool is_return_address, const UnwindRule& rule) {
    const uint64_t frame_pointer = registers.values[abi_.frame_pointer];
    if (!registers.has(abi_.frame_pointer)) has_disagreed_ = true;
    if (frame_pointer_) {
      const bool has_moved = frame_pointer != *frame_pointer_;
      // On AArch64 Go saves the innermost frame pointer below the copy, so it seems not to move.
      // And the kernel's signal frame is a link there, with the interrupted link register.
      const bool is_hidden_link = abi_.has_link_register && callee_saved_it_;
      const bool is_signal_link = abi_.has_link_register && has_moved && !is_return_address;
      if (is_signal_link || ((has_moved || is_hidden_link) && next_address() == registers.pc)) {
        ++next_;
      } else if (has_moved) {
        has_disagreed_ = true;
      }
    } else if (!abi_.has_link_register &&
               registers.values[abi_.stack_pointer] - frame_pointer - 1 < 16) {
      ++next_;  // around a call to duffzero or duffcopy, Go makes a link below the stack pointer
    }
    frame_pointer_ = frame_pointer;
    callee_saved_it_ = rule.frame_pointer_slot != 0 || rule.kind == UnwindRule::Kind::general;
  }

  // The next return address; nothing at the end, or if the chain and the walk have disagreed.
  std::optional<RuntimeAddress> take() {
    const std::optional<uint64_t> address = next_address();
    ++next_;
    return address ? std::optional(RuntimeAddress(*address)) : std::nullopt;
  }
  bool has_disagreed() const { return has_disagreed_; }

 private:
  std::optional<uint64_t> next_address() const {
    if (has_disagreed_ || next_ >= chain_.size()) return std::nullopt;
    return chain_[next_] & abi_.address_mask;
  }

  Abi abi_;
  WordView chain_;
  size_t next_ = 1;
  bool has_disagreed_ = false;
  std::optional<uint64_t> frame_pointer_;  // of the frame that was reached last
  bool callee_saved_it_ = false;
};

}  // namespace op
