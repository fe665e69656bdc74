#pragma once

#include <optional>

#include "daemon/unwind/code/symbolic_state.h"
#include "daemon/unwind/general_rule.h"

namespace op {

// What the caller will get back, in terms of the registers and the stack at one instruction.
struct FrameShape {
  Symbolic cfa;
  Symbolic return_address;
  Symbolic frame_pointer;
  Symbolic base_pointer;
  uint32_t preserved = 0;  // a bit for each register that still holds the caller's value
};

// Nothing if no stack could have that shape.
std::optional<UnwindRule> rule_for_shape(const FrameShape& shape, const MemoryWords& words,
                                         const Abi& abi, GeneralRules& general_rules);

}  // namespace op
