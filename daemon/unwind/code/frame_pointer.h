#pragma once

#include <optional>

#include "daemon/unwind/code/code_image.h"

namespace op {

// How many bytes the frame pointer lies above the stack pointer at the instruction that holds
// `inside`. Nothing if that may vary, as it does in a function that calls alloca or realigns its
// stack.
std::optional<int32_t> find_frame_pointer_distance(CodeImage& code, const AddressRange& function,
                                                   LinkAddress inside);

}  // namespace op
