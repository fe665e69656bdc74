#include "daemon/collect/stacks/chain_follower.h"

#include <utility>

#include "daemon/unwind/general_rule.h"
#include "daemon/unwind/unwind_table.h"
#include "libop/session/ledger.h"

namespace op {

RuntimeRules* ChainFollower::Place::runtime() const {
  UnwindTable* table = mapping != nullptr ? mapping->binary->unwind_table() : nullptr;
  return table != nullptr ? table->runtime() : nullptr;
}

std::optional<FrameLink> ChainFollower::Place::link() const {
  RuntimeRules* rules = runtime();
  return rules != nullptr ? rules->link_at(in_binary()) : std::nullopt;
}

FrameLink::Kind ChainFollower::link_of_last() const {
  if (const std::optional<FrameLink> link = last_.link()) return link->kind;
  // C code between two parts of Go is on the chain if its CFI goes by the frame pointer.
  const bool is_linked =
      rule_.kind == UnwindRule::Kind::offsets && rule_.cfa_register == abi_.frame_pointer;
  return is_linked ? FrameLink::Kind::own : FrameLink::Kind::lost;
}

std::optional<ChainFollower::Place> ChainFollower::skipped_caller(const Place& outer) const {
  const Mapping* mapping = last_.mapping;
  if (mapping == nullptr || outer.mapping != mapping) return std::nullopt;
  const std::optional<FileOffset> offset = last_.runtime()->skipped_caller(
      inner_.mapping == mapping ? std::optional(inner_.in_binary()) : std::nullopt,
      last_.in_binary(), outer.in_binary().offset);
  if (!offset) return std::nullopt;
  return Place{mapping, outer.address + (*offset - outer.in_binary().offset), true};
}

bool ChainFollower::enter(const Place& place, AddFrame add) {
  const UnwindRule* rule = add(*place.mapping, place.address, place.is_return_address);
  if (rule == nullptr) return false;
  rule_ = *rule;
  inner_ = std::exchange(last_, place);
  return true;
}

const char* ChainFollower::finish(const char* cause, const AddressSpace& space, bool chain_is_full,
                                  AddFrame add) {
  if (cause == nullptr || cause == std::string_view(cut::kTooDeep)) return cause;
  const std::optional<FrameLink> link = last_.link();
  if (!link) return cause;
  const bool was_interrupted = inner_.mapping != nullptr && !last_.is_return_address;
  const bool wants_larger_copy =
      cause == std::string_view(cut::kCopyTooShort) && !link->changes_stack && !was_interrupted;
  if (!has_chain_ || cursor_.has_disagreed()) {
    if (wants_larger_copy) return cause;
    return has_chain_ ? cut::kLostInRuntime : cut::kOtherStack;
  }

  while (rule_.kind != UnwindRule::Kind::outermost) {
    const FrameLink::Kind kind = link_of_last();
    if (kind == FrameLink::Kind::lost) return cut::kLostInRuntime;
    const std::optional<RuntimeAddress> address = cursor_.take();
    if (!address && chain_is_full) return wants_larger_copy ? cause : cut::kTooDeep;
    const bool is_return_address = kind == FrameLink::Kind::skips_caller || !is_signal_frame(rule_);
    const Mapping* mapping = address ? space.find(*address - (is_return_address ? 1 : 0)) : nullptr;
    if (!address || mapping == nullptr) return cut::kLostInRuntime;
    const Place outer{mapping, *address, is_return_address};
    if (kind == FrameLink::Kind::skips_caller) {
      const std::optional<Place> skipped = skipped_caller(outer);
      if (!skipped) return cut::kLostInRuntime;
      if (!enter(*skipped, add)) return cut::kTooDeep;
    }
    if (!enter(outer, add)) return cut::kTooDeep;
  }
  return nullptr;
}

}  // namespace op
