#pragma once

#include <cstdint>

namespace op {

struct GeneralRule;

// How to get from one instruction's frame to its caller's. It is small enough to keep in that
// frame's hash entry, and is valid for as long as the UnwindTable that gave it.
struct UnwindRule {
  enum class Kind : uint8_t {
    unset,          // not looked up yet
    offsets,        // everything is at a fixed distance from one register
    after_clone,    // the same in the parent; the new thread has no caller
    general,        // needs DWARF expressions, or restores every register
    frame_pointer,  // no CFI, but the frame pointer may be followed
    outermost,      // a program's or a thread's entry point
    missing,        // the caller cannot be known
  };
  // For `offsets`. The CFA (canonical frame address) is the stack pointer before the call.
  struct Frame {
    int32_t cfa_offset;
    uint32_t preserved;  // a bit for each register that still holds the caller's value
  };

  Kind kind = Kind::unset;
  uint8_t cfa_register : 7 = 0;
  bool is_inferred : 1 = false;  // from instructions, so the return address deserves a check
  // Where these are saved, from the CFA; 0 if they are not.
  int16_t return_address_slot = 0;
  int16_t frame_pointer_slot = 0;
  int16_t base_pointer_slot = 0;
  union {
    Frame frame{};
    const GeneralRule* general;
  };

  bool is_set() const { return kind != Kind::unset; }
};
static_assert(sizeof(UnwindRule) == 16);

// For JIT and other code that has no file.
inline constexpr UnwindRule kFramePointerRule{.kind = UnwindRule::Kind::frame_pointer};
// For a file that cannot be read: its code most likely has no frame pointers.
inline constexpr UnwindRule kMissingRule{.kind = UnwindRule::Kind::missing};

}  // namespace op
