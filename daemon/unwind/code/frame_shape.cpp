#include "daemon/unwind/code/frame_shape.h"

#include <dwarf.h>

#include <utility>

namespace op {
namespace {

class ShapeTranslator {
 public:
  ShapeTranslator(const FrameShape& shape, const MemoryWords& words, const Abi& abi)
      : shape_(shape), words_(words), abi_(abi) {}

  std::optional<UnwindRule> as_offsets() const {
    const std::optional<int16_t> return_slot = slot_of(shape_.return_address);
    const bool is_in_link_register =
        abi_.has_link_register && shape_.return_address == Symbolic{abi_.return_address};
    if (shape_.cfa.symbol >= Registers::kCount || !is_on_stack(shape_.cfa) ||
        (!return_slot && !is_in_link_register)) {
      return std::nullopt;
    }
    UnwindRule rule{.kind = UnwindRule::Kind::offsets,
                    .cfa_register = static_cast<uint8_t>(shape_.cfa.symbol),
                    .return_address_slot = return_slot.value_or(0),
                    .frame_pointer_slot = slot_of(shape_.frame_pointer).value_or(0),
                    .base_pointer_slot = slot_of(shape_.base_pointer).value_or(0)};
    rule.frame = {shape_.cfa.offset, shape_.preserved};
    return rule;
  }

  // For a realigned stack, and for vfork, which keeps its return address in a register.
  std::optional<GeneralRule> as_general() const {
    GeneralRule rule{
        .cfa = expression_of(shape_.cfa),
        .return_address = {abi_.return_address, false, expression_of(shape_.return_address)},
        .preserved = shape_.preserved};
    if (rule.cfa.empty() || rule.return_address.expression.empty()) return std::nullopt;
    rule.saved = {{abi_.frame_pointer, false, expression_of(shape_.frame_pointer)},
                  {abi_.base_pointer, false, expression_of(shape_.base_pointer)}};
    return rule;
  }

 private:
  // The kernel copies nothing below the stack pointer.
  bool is_on_stack(Symbolic address) const {
    return address.symbol != abi_.stack_pointer || address.offset >= 0;
  }

  std::optional<int16_t> slot_of(Symbolic value) const {
    const std::optional<Symbolic> address = words_.address_of(value.symbol);
    if (!address || value.offset != 0 || address->symbol != shape_.cfa.symbol) return std::nullopt;
    const int64_t slot = int64_t{address->offset} - shape_.cfa.offset;
    if (slot >= 0 || !std::in_range<int16_t>(slot) || !is_on_stack(*address)) return std::nullopt;
    return static_cast<int16_t>(slot);
  }

  // Empty if the value cannot be found.
  Expression expression_of(Symbolic value) const {
    constexpr size_t kMaxOperations = 6;
    Expression expression;
    while (expression.size() < kMaxOperations && is_on_stack(value)) {
      const auto offset = static_cast<uint64_t>(int64_t{value.offset});
      if (value.symbol < Registers::kCount) {
        expression.insert(expression.begin(), Operation{DW_OP_bregx, value.symbol, offset});
        return expression;
      }
      expression.insert(expression.begin(), {{DW_OP_deref}, {DW_OP_plus_uconst, offset}});
      value = words_.address_of(value.symbol).value_or(Symbolic());
    }
    return {};
  }

  const FrameShape& shape_;
  const MemoryWords& words_;
  const Abi& abi_;
};

}  // namespace

std::optional<UnwindRule> rule_for_shape(const FrameShape& shape, const MemoryWords& words,
                                         const Abi& abi, GeneralRules& general_rules) {
  const ShapeTranslator translator(shape, words, abi);
  std::optional<UnwindRule> rule = translator.as_offsets();
  if (!rule) {
    if (auto general = translator.as_general()) rule = general_rules.keep(std::move(*general));
  }
  if (rule) rule->is_inferred = true;
  return rule;
}

}  // namespace op
