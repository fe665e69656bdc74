#include "libpp/symbolize/dwarf/inline_index.h"

#include <dwarf.h>

namespace op {
namespace {

constexpr unsigned kMaxNesting = 1000;

}  // namespace

InlineIndex::InlineIndex(Dwarf_Die unit, ReadRanges read_ranges)
    : read_ranges_(std::move(read_ranges)) {
  visit_children(unit, kNoCall, 0);
  for (RangeIndex& index : by_depth_) index.sort();
}

// Gives the null entry that ends the children, if it came to it. The caller goes on from there:
// clang and rustc write no DW_AT_sibling, so dwarf_siblingof would read the subtree again at each
// level.
unsigned char* InlineIndex::visit_children(Dwarf_Die& parent, uint32_t caller, unsigned nesting) {
  Dwarf_Die die;
  if (nesting > kMaxNesting || dwarf_child(&parent, &die) != 0) return nullptr;
  while (true) {
    Dwarf_Die next{};
    if (unsigned char* end = visit(die, caller, nesting)) {
      if (dwarf_die_addr_die(dwarf_cu_getdwarf(die.cu), end + 1, &next) == nullptr) return nullptr;
      if (next.cu != die.cu) return nullptr;
      if (end[1] == 0) return end + 1;
    } else if (const int status = dwarf_siblingof(&die, &next); status != 0) {
      auto* last = static_cast<unsigned char*>(next.addr);
      return status == 1 && last != nullptr && *last == 0 ? last : nullptr;
    }
    die = next;
  }
}

unsigned char* InlineIndex::visit(Dwarf_Die& die, uint32_t caller, unsigned nesting) {
  switch (dwarf_tag(&die)) {
    case DW_TAG_inlined_subroutine:
      return visit_children(die, add_call(die, caller), nesting + 1);
    case DW_TAG_lexical_block:
    case DW_TAG_try_block:
    case DW_TAG_catch_block:
      return visit_children(die, caller, nesting + 1);
    // Types too: gcc defines a lambda inside its closure type, and rustc a method inside its own.
    case DW_TAG_subprogram:
    case DW_TAG_namespace:
    case DW_TAG_module:
    case DW_TAG_class_type:
    case DW_TAG_structure_type:
    case DW_TAG_union_type:
    case DW_TAG_enumeration_type:
      return visit_children(die, kNoCall, nesting + 1);
    default:
      return nullptr;
  }
}

uint32_t InlineIndex::add_call(Dwarf_Die& die, uint32_t caller) {
  const auto call = static_cast<uint32_t>(calls_.size());
  const uint32_t depth = caller == kNoCall ? 0 : calls_[caller].depth + 1;
  calls_.push_back({die, caller, depth});
  if (depth == by_depth_.size()) by_depth_.emplace_back();
  scratch_.clear();
  read_ranges_(die, scratch_);
  for (const AddressRange& range : scratch_) by_depth_[depth].add(range, call);
  return call;
}

std::vector<Dwarf_Die> InlineIndex::all_calls() const {
  std::vector<Dwarf_Die> dies;
  for (const Call& call : calls_) dies.push_back(call.die);
  return dies;
}

std::vector<Dwarf_Die> InlineIndex::calls_at(LinkAddress address) const {
  // From the deepest, because gcc lets a call's ranges stick out of its caller's.
  for (size_t depth = by_depth_.size(); depth-- > 0;) {
    const std::optional<uint32_t> innermost = by_depth_[depth].find(address);
    if (!innermost) continue;
    std::vector<Dwarf_Die> chain(depth + 1);
    for (uint32_t call = *innermost; call != kNoCall; call = calls_[call].caller) {
      chain[calls_[call].depth] = calls_[call].die;
    }
    return chain;
  }
  return {};
}

}  // namespace op
