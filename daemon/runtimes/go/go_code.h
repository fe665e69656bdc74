#pragma once

#include <optional>
#include <vector>

#include "daemon/unwind/registers.h"
#include "libop/elf/go/go_table.h"

// What Go's table leaves out, read from the instructions that its assembler writes.
namespace op {

// Where a function's prologue has got to.
struct FramePointerSetup {
  LinkAddress saved;   // from here the caller's frame pointer is on the stack
  LinkAddress linked;  // from here the register points to it
};

class GoInstructions {
 public:
  GoInstructions(const ElfFile& file, Architecture architecture)
      : file_(file), architecture_(architecture) {}

  // `frame_start` is where the function first has anything on the stack.
  std::optional<FramePointerSetup> frame_pointer_setup(LinkAddress frame_start) const;
  // Whether an epilogue has reloaded the caller's frame pointer, and is about to free the frame.
  bool has_unlinked(LinkAddress address) const;
  // Whether the function takes the system stack's own frame pointer before `address`, as on AArch64
  // asmcgocall does, and systemstack did until Go 1.21.
  bool drops_frame_pointer(const GoFunction& function, LinkAddress address) const;

  std::optional<LinkAddress> direct_callee(LinkAddress return_address) const;
  // The return addresses of its direct calls to `callee`.
  std::vector<LinkAddress> calls_to(const GoFunction& caller, LinkAddress callee) const;

 private:
  uint64_t call_bytes() const { return architecture_ == Architecture::aarch64 ? 4 : 5; }
  std::optional<LinkAddress> target_of_call(std::string_view call, LinkAddress end) const;

  const ElfFile& file_;
  Architecture architecture_;
};

}  // namespace op
