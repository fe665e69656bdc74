#pragma once

#include <cstdint>
#include <cstring>
#include <string_view>

#include "daemon/unwind/registers.h"
#include "daemon/unwind/unwind_rule.h"
#include "libop/base/addresses.h"

namespace op {

inline constexpr unsigned kMaxStackDepth = 1024;

// Why a walk stopped. All but the first leave the outer callers unknown.
enum class StackEnd : uint8_t { complete, copy_too_short, no_unwind_info, bad_frame, too_deep };

// The bytes that the kernel copied from the stack pointer upwards.
struct StackCopy {
  uint64_t start = 0;
  std::string_view bytes;

  bool read(uint64_t address, unsigned word_bytes, uint64_t& value) const {
    const uint64_t offset = address - start;
    if (offset >= bytes.size() || bytes.size() - offset < word_bytes) return false;
    if (word_bytes == sizeof(uint64_t)) {
      std::memcpy(&value, bytes.data() + offset, sizeof(uint64_t));
    } else {
      uint32_t narrow = 0;
      std::memcpy(&narrow, bytes.data() + offset, sizeof(narrow));
      value = narrow;
    }
    return true;
  }
};

// Steps from a sampled frame to its callers. It does no I/O and allocates nothing.
class StackWalker {
 public:
  // `stack` is the part of the sample's copy that the kernel filled (its dyn_size).
  StackWalker(Architecture architecture, const Registers& registers, std::string_view stack);

  // Calls `visit(RuntimeAddress pc, bool is_return_address)` for each frame, innermost first.
  // It records the frame and gives a pointer to its rule, which need only last until the next call.
  // Where no executable mapping holds `pc` it records nothing and gives null.
  template <typename Visit>
  StackEnd walk(Visit&& visit, unsigned max_depth = kMaxStackDepth) {
    bool was_inferred = false;
    for (unsigned depth = 0; depth < max_depth; ++depth) {
      const UnwindRule* rule = visit(RuntimeAddress(registers_.pc), at_return_address_);
      if (rule == nullptr) {
        return guessed_ || was_inferred ? StackEnd::no_unwind_info : StackEnd::bad_frame;
      }
      was_inferred = rule->is_inferred;
      if (!step(*rule)) return end_;
    }
    return StackEnd::too_deep;
  }

  // Of the frame that was reached last.
  const Registers& registers() const { return registers_; }
  bool is_at_return_address() const { return at_return_address_; }
  const StackCopy& stack() const { return stack_; }
  // For `visit`, where it can work out a register that was not given.
  void supply(unsigned number, uint64_t value) { registers_.set(number, value); }

 private:
  // Each of these moves to the caller, or sets end_ and gives false.
  bool step(const UnwindRule& rule);
  bool step_by_offsets(const UnwindRule& rule);
  bool step_by_general_rule(const GeneralRule& rule);
  bool step_by_frame_pointer();
  bool return_to(uint64_t address, uint64_t stack_pointer);
  bool stop(StackEnd end);
  bool stop_at_unreadable(uint64_t address);
  void restore(unsigned number, uint64_t slot);

  Abi abi_;
  Registers registers_;
  StackCopy stack_;
  uint64_t floor_;  // callers' frames lie at or above this
  bool at_return_address_ = false;
  bool guessed_ = false;  // the last step followed a frame pointer
  StackEnd end_ = StackEnd::complete;
};

}  // namespace op
