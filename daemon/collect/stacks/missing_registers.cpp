#include "daemon/collect/stacks/missing_registers.h"

#include "daemon/unwind/unwind_table.h"

namespace op {

bool MissingRegisters::supply(StackWalker& walker, const Abi& abi, const UnwindRule& rule,
                              const Mapping& mapping, const AddressSpace& space) {
  const Registers& registers = walker.registers();
  if (rule.kind != UnwindRule::Kind::offsets || !registers.has(abi.stack_pointer)) return false;
  if (rule.cfa_register == abi.frame_pointer && !registers.has(abi.frame_pointer)) {
    UnwindTable* table = mapping.binary->unwind_table();
    if (table == nullptr) return false;
    const std::optional<int32_t> distance = table->frame_pointer_distance(
        mapping.offset_of(RuntimeAddress(registers.pc)), walker.is_at_return_address());
    if (!distance) return false;
    walker.supply(abi.frame_pointer,
                  registers.values[abi.stack_pointer] + static_cast<uint64_t>(*distance));
    return true;
  }
  if (rule.return_address_slot != 0 || registers.has(abi.return_address) ||
      walker.is_at_return_address() || rule.cfa_register != abi.stack_pointer) {
    return false;
  }
  const std::optional<RuntimeAddress> link = find_link(walker, abi, rule, mapping, space);
  if (link) walker.supply(abi.return_address, link->value);
  return link.has_value();
}

// On AArch64 Rust's locks wait in syscall(), which has no frame. The stack has no trace of its
// caller, but has that caller's own return address. A word is taken for it if the call before it
// leads to a function that calls this one, and keeps it in that very place.
std::optional<RuntimeAddress> MissingRegisters::find_link(const StackWalker& walker, const Abi& abi,
                                                          const UnwindRule& rule,
                                                          const Mapping& mapping,
                                                          const AddressSpace& space) {
  constexpr int64_t kLargestFrameBytes = 1024;
  constexpr size_t kMostPairs = 4096;
  if (leaf_calls_.size() > kMostPairs) leaf_calls_.clear();
  const Registers& registers = walker.registers();
  const ReadyFrame leaf{mapping.binary, mapping.offset_of(RuntimeAddress(registers.pc)).value};
  const uint64_t top =
      registers.values[abi.stack_pointer] + static_cast<uint64_t>(rule.frame.cfa_offset);
  uint64_t word = 0;
  for (int64_t slot = 0; slot < kLargestFrameBytes; slot += abi.word_bytes) {
    if (!walker.stack().read(top + static_cast<uint64_t>(slot), abi.word_bytes, word)) break;
    const RuntimeAddress address(word & abi.address_mask);
    const Mapping* outer = space.find(address - 1);
    if (outer == nullptr) continue;
    const ReadyFrame frame{outer->binary, outer->offset_of(address).value, true};
    const auto [found, is_new] = leaf_calls_.try_emplace({leaf, frame});
    if (is_new) found->second = find_leaf_calls(leaf, frame, abi);
    for (const LeafCall& call : found->second) {
      const Mapping& home = call.is_beside_leaf ? mapping : *outer;
      if (call.slot == slot) return home.start + (call.returns_to - home.offset);
    }
  }
  return std::nullopt;
}

std::vector<MissingRegisters::LeafCall> MissingRegisters::find_leaf_calls(const ReadyFrame& leaf,
                                                                          const ReadyFrame& outer,
                                                                          const Abi& abi) {
  UnwindTable* leaf_table = leaf.binary->unwind_table();
  UnwindTable* table = outer.binary->unwind_table();
  if (leaf_table == nullptr || table == nullptr) return {};
  CallTarget caller = table->target_of_call_before(FileOffset(outer.place));
  if (!caller.import.empty()) {
    table = leaf_table;
    caller.entry = table->find_function(caller.import);
  }
  if (!caller.entry) return {};

  const FileOffset inside(leaf.place);
  const CallTarget callee{table == leaf_table ? std::optional(inside) : std::nullopt,
                          leaf_table->name_at(inside)};
  std::vector<LeafCall> calls;
  for (const FileOffset returns_to : table->find_calls(*caller.entry, callee)) {
    const UnwindRule rule = table->rule_at(returns_to, true);
    if (rule.kind != UnwindRule::Kind::offsets) continue;
    std::optional<int32_t> base;
    if (rule.cfa_register == abi.stack_pointer) base = 0;
    if (rule.cfa_register == abi.frame_pointer)
      base = table->frame_pointer_distance(returns_to, true);
    if (!base) continue;
    calls.push_back({table == leaf_table, returns_to,
                     int64_t{*base} + rule.frame.cfa_offset + rule.return_address_slot});
  }
  return calls;
}

}  // namespace op
