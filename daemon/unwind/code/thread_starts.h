#pragma once

#include <optional>

#include "daemon/unwind/code/code_image.h"

// The code in which stacks begin, which often has no unwind tables or wrong ones.
namespace op {

// What a program runs first, up to where it goes elsewhere for good.
AddressRange entry_code(CodeImage& code, LinkAddress entry_point);

// The end of a libc's stub for clone or clone3. Two threads come out of its system call: the parent
// returns, and the child, on an empty stack, calls its function and exits.
enum class ClonePart : uint8_t { both_threads, child };
// `address` is in the instruction in question.
std::optional<ClonePart> clone_part_at(CodeImage& code, LinkAddress address);

}  // namespace op
