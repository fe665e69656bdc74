#include "daemon/unwind/code/frame_finder.h"

#include "daemon/unwind/code/frame_shape.h"
#include "daemon/unwind/code/path_search.h"

namespace op {
namespace {

constexpr unsigned kNearSteps = 32;
constexpr unsigned kStepsToReturn = 4096;
constexpr unsigned kStepsToConfirm = 128;
constexpr unsigned kStepsFromEntry = 16384;

uint32_t untouched_registers(const SymbolicState& state, const Abi& abi) {
  uint32_t untouched = 0;
  for (uint32_t number = 0; number < Registers::kCount; ++number) {
    if (state[number] == Symbolic{number}) untouched |= uint32_t{1} << number;
  }
  return untouched & abi.callee_saved;
}

// `state` is that at a return, in terms of the instruction in question.
FrameShape shape_at_return(const SymbolicState& state, const Abi& abi, MemoryWords& words) {
  const Symbolic top = state[abi.stack_pointer];
  return {
      .cfa = top.plus(abi.has_link_register ? 0 : abi.word_bytes),
      .return_address = abi.has_link_register ? state[abi.return_address] : state.load(top, words),
      .frame_pointer = state[abi.frame_pointer],
      .base_pointer = state[abi.base_pointer],
      .preserved = untouched_registers(state, abi)};
}

// `state` is that at the instruction in question, in terms of the function's entry.
FrameShape shape_since_entry(const SymbolicState& state, const Abi& abi, MemoryWords& words) {
  // With a frame pointer, another path to here may have called alloca.
  const bool has_frame = state.place_of({abi.frame_pointer}) == state[abi.frame_pointer];
  const uint8_t base = has_frame ? abi.frame_pointer : abi.stack_pointer;
  const auto rebased = [&](Symbolic address) {
    if (address.symbol != abi.stack_pointer || state[base].symbol != address.symbol)
      return Symbolic();
    return Symbolic{base, address.offset}.plus(-int64_t{state[base].offset});
  };
  const auto callers = [&](uint8_t number) {
    // Another path may have changed the register since it was saved.
    const std::optional<Symbolic> place = state.place_of({number});
    const Symbolic top = state[abi.stack_pointer];
    if (place && (top.symbol != place->symbol || top.offset <= place->offset)) {
      return words.word_at(rebased(*place));
    }
    return state[number] == Symbolic{number} ? Symbolic{number} : Symbolic();
  };
  const Symbolic first_top = rebased({abi.stack_pointer});
  FrameShape shape{.cfa = first_top.plus(abi.has_link_register ? 0 : abi.word_bytes),
                   .return_address = abi.has_link_register ? callers(abi.return_address)
                                                           : words.word_at(first_top),
                   .frame_pointer = callers(abi.frame_pointer),
                   .base_pointer = callers(abi.base_pointer)};
  for (uint8_t number = 0; number < Registers::kCount; ++number) {
    if (callers(number) == Symbolic{number}) shape.preserved |= abi.callee_saved & 1U << number;
  }
  return shape;
}

bool is_way_out(const PathSearch& search, CodeImage& code) {
  const Flow flow = search.instruction().flow;
  return flow == Flow::leave || flow == Flow::table_jump ||
         (flow == Flow::indirect_jump &&
          (search.path().has_popped || code.import_at(search.path().address)));
}

bool hangs_on(const UnwindRule& rule, uint8_t number) {
  return rule.kind != UnwindRule::Kind::offsets || rule.cfa_register == number;
}

bool contradicts(const UnwindRule& a, const UnwindRule& b) {
  return a.kind == UnwindRule::Kind::offsets && b.kind == a.kind &&
         a.cfa_register == b.cfa_register &&
         (a.frame.cfa_offset != b.frame.cfa_offset ||
          a.return_address_slot != b.return_address_slot);
}

}  // namespace

FrameFinder::FrameFinder(CodeImage& code, GeneralRules& general_rules)
    : code_(code),
      abi_(abi_of(code.architecture())),
      general_rules_(general_rules),
      callees_(code),
      starts_(code) {}

std::optional<UnwindRule> FrameFinder::rule_at(LinkAddress address, bool is_return_address) {
  const auto rule = search_for_return(address, is_return_address, &callees_, kStepsToReturn);
  return rule ? rule : search_from_entry(address, is_return_address);
}

std::optional<UnwindRule> FrameFinder::rule_near_return(LinkAddress address,
                                                        bool is_return_address) {
  return search_for_return(address, is_return_address, &callees_, kNearSteps);
}

std::optional<UnwindRule> FrameFinder::rule_without_calls(LinkAddress address) {
  return search_for_return(address, false, nullptr, kStepsToConfirm);
}

std::optional<UnwindRule> FrameFinder::search_for_return(LinkAddress address,
                                                         bool is_return_address, Callees* callees,
                                                         unsigned steps) {
  PathSearch search(code_, callees, steps);
  if (is_return_address) {
    search.add_after_call({address});
  } else {
    search.add({address});
  }
  std::optional<UnwindRule> found;
  while (search.advance()) {
    if (!is_way_out(search, code_)) continue;
    const FrameShape shape = shape_at_return(search.path().state, abi_, search.words());
    if (!search.calls_are_aligned(shape.cfa)) continue;
    const auto rule = rule_for_shape(shape, search.words(), abi_, general_rules_);
    if (rule && found && contradicts(*rule, *found)) return std::nullopt;
    if (!rule || found) continue;
    found = rule;
    search.wind_down(kStepsToConfirm);
  }
  if (found && search.has_unsteady_stack() && hangs_on(*found, abi_.stack_pointer)) found.reset();
  return found;
}

std::optional<UnwindRule> FrameFinder::search_from_entry(LinkAddress address,
                                                         bool is_return_address) {
  const LinkAddress inside = address - (is_return_address ? 1 : 0);
  const std::optional<AddressRange> piece = code_.piece_at(inside);
  if (piece && !code_.has_entry(*piece)) return std::nullopt;
  const std::optional<LinkAddress> entry = piece ? piece->start : starts_.last_up_to(inside);
  if (!entry) return std::nullopt;

  PathSearch search(code_, &callees_, kStepsFromEntry);
  search.add({*entry});
  std::optional<PathSearch::Path> at_switch;
  const auto reach = [&] {
    while (search.advance()) {
      const PathSearch::Path& path = search.path();
      const Flow flow = search.instruction().flow;
      if (is_return_address ? path.address + search.instruction().size == address &&
                                  search.instruction().is_call()
                            : path.address == address) {
        return true;
      }
      if (flow == Flow::indirect_jump && !path.has_popped && piece &&
          piece->contains(path.address) && (!at_switch || path.calls > 0)) {
        at_switch = path;
      }
    }
    return false;
  };
  if (!reach()) {
    // What no branch leads to is a case of a switch, which starts with the frame that the jump had.
    const auto block = at_switch ? start_of_block(*entry, inside) : std::nullopt;
    if (!block) return std::nullopt;
    at_switch->address = *block;
    search.add(*at_switch);
    if (!reach()) return std::nullopt;
  }

  SymbolicState state = search.path().state;
  if (is_return_address) state.return_from_call(abi_);
  const FrameShape shape = shape_since_entry(state, abi_, search.words());
  // Without a symbol, the path may have run on into a function whose start was not found.
  const bool is_aligned_call = is_return_address && shape.cfa.offset % 16 == 0;
  if (!piece && !is_aligned_call && !search.calls_surely_return()) return std::nullopt;
  // A loop that pushes shows only when it comes round.
  for (search.wind_down(kStepsToConfirm); search.advance();) {
  }
  if (search.has_unsteady_stack() && shape.cfa.symbol == abi_.stack_pointer) return std::nullopt;
  return rule_for_shape(shape, search.words(), abi_, general_rules_);
}

// Where the run of instructions that falls through to `address` begins.
std::optional<LinkAddress> FrameFinder::start_of_block(LinkAddress entry, LinkAddress address) {
  constexpr uint64_t kMaxFunctionBytes = 128 << 10;
  if (address - entry > kMaxFunctionBytes) return std::nullopt;
  std::optional<LinkAddress> start;
  for (LinkAddress at = entry;;) {
    const Instruction instruction = code_.instruction_at(at);
    const LinkAddress next = at + instruction.size;
    if (next > address) return start;
    if (!instruction.falls_through() ||
        (instruction.flow == Flow::call && !callees_.may_return(at))) {
      start = next;
    }
    at = next;
  }
}

}  // namespace op
