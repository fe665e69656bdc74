#include "daemon/unwind/code/symbolic_state.h"

#include <algorithm>
#include <bit>
#include <utility>

namespace op {

Symbolic Symbolic::plus(int64_t bytes) const {
  if (bytes == 0) return *this;
  if (!is_known() || !std::in_range<int32_t>(offset + bytes)) return {};
  return {symbol, static_cast<int32_t>(offset + bytes)};
}

Symbolic MemoryWords::word_at(Symbolic address) {
  if (!address.is_known() || address.symbol == Symbolic::kZero) return {};
  addresses_.push_back(address);
  return {static_cast<uint32_t>(Symbolic::kFirstWord + addresses_.size() - 1)};
}

std::optional<Symbolic> MemoryWords::address_of(uint32_t symbol) const {
  if (symbol < Symbolic::kFirstWord) return std::nullopt;
  return addresses_[symbol - Symbolic::kFirstWord];
}

SymbolicState::SymbolicState() {
  for (uint32_t number = 0; number < registers_.size(); ++number) registers_[number] = {number};
}

Symbolic SymbolicState::load(Symbolic address, MemoryWords& words) const {
  for (const Store& store : stores_) {
    if (store.address == address) return store.value;
  }
  return words.word_at(address);
}

std::optional<Symbolic> SymbolicState::place_of(Symbolic value) const {
  for (const Store& store : stores_) {
    if (store.value == value) return store.address;
  }
  return std::nullopt;
}

// Registers are saved first, so the earliest stores are the ones to keep.
void SymbolicState::store(Symbolic address, Symbolic value) {
  constexpr size_t kMaxStores = 48;
  const auto same = std::find_if(stores_.begin(), stores_.end(),
                                 [&](const Store& store) { return store.address == address; });
  if (same != stores_.end()) {
    same->value = value;
  } else if (address.is_known() && stores_.size() < kMaxStores) {
    stores_.push_back({address, value});
  }
}

void SymbolicState::apply(const Instruction& instruction, MemoryWords& words) {
  for (const Effect& effect : instruction.effects()) {
    const Symbolic operand = registers_[effect.base].plus(effect.offset);
    Symbolic& target = registers_[effect.reg];
    if (effect.kind == Effect::Kind::store) {
      store(operand, target);
    } else if (effect.kind == Effect::Kind::set) {
      target = operand;
    } else if (effect.kind == Effect::Kind::load) {
      target = load(operand, words);
    } else if (operand.symbol == Symbolic::kZero) {
      target = target.plus((effect.kind == Effect::Kind::add ? 1 : -1) * int64_t{operand.offset});
    } else {
      target = {};
    }
    registers_[kOtherRegister] = {};
  }
  const uint32_t result_register = instruction.flow == Flow::system_call ? 1 : 0;
  clobber(instruction.clobbers | result_register);
}

void SymbolicState::return_from_call(const Abi& abi) {
  clobber(~(abi.callee_saved | uint32_t{1} << abi.stack_pointer));
  if (abi.has_link_register) registers_[abi.return_address] = {Symbolic::kSpentLink};
}

void SymbolicState::clobber(uint32_t registers) {
  for (; registers != 0; registers &= registers - 1) registers_[std::countr_zero(registers)] = {};
}

}  // namespace op
