#pragma once

#include <absl/functional/function_ref.h>

#include "daemon/collect/processes/address_space.h"
#include "daemon/collect/stacks/chain_cursor.h"
#include "daemon/unwind/runtime_rules.h"

namespace op {

// Finishes a walk that has stopped in a runtime's code, by the kernel's chain of frame pointers.
// The kernel read that chain at the sample itself, so it reaches stacks that were not copied.
class ChainFollower {
 public:
  // Records a frame and gives its rule, or null if the stack is too deep already.
  using AddFrame = absl::FunctionRef<const UnwindRule*(const Mapping&, RuntimeAddress, bool)>;

  // `chain` is empty if it was not asked for.
  ChainFollower(Architecture architecture, const WordView& chain)
      : abi_(abi_of(architecture)), has_chain_(!chain.empty()), cursor_(architecture, chain) {}

  // For each frame of the walk.
  void reach(const Mapping& mapping, const Registers& registers, bool is_return_address,
             const UnwindRule& rule) {
    inner_ = last_;
    last_ = {&mapping, RuntimeAddress(registers.pc), is_return_address};
    if (has_chain_) [[unlikely]] {
      rule_ = rule;
      cursor_.reach(registers, is_return_address, rule);
    }
  }

  // Given why the walk was cut, gives why the stack still is, or null. `chain_is_full` says that
  // the kernel stopped at its limit.
  const char* finish(const char* cause, const AddressSpace& space, bool chain_is_full,
                     AddFrame add);

 private:
  struct Place {
    const Mapping* mapping = nullptr;
    RuntimeAddress address;
    bool is_return_address = false;

    CodePlace in_binary() const { return {mapping->offset_of(address), is_return_address}; }
    RuntimeRules* runtime() const;
    std::optional<FrameLink> link() const;
  };

  FrameLink::Kind link_of_last() const;
  std::optional<Place> skipped_caller(const Place& outer) const;
  bool enter(const Place& place, AddFrame add);

  Abi abi_;
  bool has_chain_;
  ChainCursor cursor_;
  Place last_;
  Place inner_;
  UnwindRule rule_;  // of last_
};

}  // namespace op
