#pragma once

#include <absl/container/flat_hash_map.h>

#include <optional>
#include <utility>

#include "daemon/collect/processes/address_space.h"
#include "daemon/collect/sample.h"
#include "daemon/unwind/stack_walker.h"

namespace op {

// A sleeper comes with little but its stack pointer and its program counter. This works out the
// other registers that a walk needs from the program's instructions, where those leave no doubt.
class MissingRegisters {
 public:
  // For the frame that `walker` has reached in `mapping`. True if it gave the walker anything.
  bool supply(StackWalker& walker, const Abi& abi, const UnwindRule& rule, const Mapping& mapping,
              const AddressSpace& space);

 private:
  // A call of a function that keeps its return address in the link register.
  struct LeafCall {
    bool is_beside_leaf = false;  // in its binary, and not in that of the caller's caller
    FileOffset returns_to;
    int64_t slot = 0;  // of the caller's own return address, from the stack pointer
  };

  std::optional<RuntimeAddress> find_link(const StackWalker& walker, const Abi& abi,
                                          const UnwindRule& rule, const Mapping& mapping,
                                          const AddressSpace& space);
  // Those in the function that was called just before `outer`.
  static std::vector<LeafCall> find_leaf_calls(const ReadyFrame& leaf, const ReadyFrame& outer,
                                               const Abi& abi);

  absl::flat_hash_map<std::pair<ReadyFrame, ReadyFrame>, std::vector<LeafCall>> leaf_calls_;
};

}  // namespace op
