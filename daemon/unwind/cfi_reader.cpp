#include "daemon/unwind/cfi_reader.h"

#include <dwarf.h>

#include <bit>
#include <utility>

#include "daemon/unwind/cfi_row.h"

namespace op {
namespace {

using ColumnKind = CfiColumn::Kind;

// Its distance from the CFA, if it is saved within reach of an UnwindRule.
std::optional<int16_t> slot_of(const CfiColumn& column) {
  const bool is_near = column.kind == ColumnKind::at_offset && column.number != 0 &&
                       std::in_range<int16_t>(column.number);
  return is_near ? std::optional(static_cast<int16_t>(column.number)) : std::nullopt;
}

RegisterRule register_rule(const CfiRow& row, uint64_t number, const Abi& abi) {
  const CfiColumn& column = row.columns[number];
  const auto operand = static_cast<uint64_t>(int64_t{column.number});
  RegisterRule rule{.number = static_cast<uint8_t>(number),
                    .in_memory = column.kind == ColumnKind::at_offset ||
                                 column.kind == ColumnKind::at_expression};
  if (column.kind == ColumnKind::at_offset || column.kind == ColumnKind::is_offset) {
    rule.expression = {{DW_OP_call_frame_cfa}, {DW_OP_plus_uconst, operand}};
  } else if (column.kind == ColumnKind::at_expression || column.kind == ColumnKind::is_expression) {
    rule.expression = decode_expression(column.expression(), abi.word_bytes, true);
  } else {
    rule.expression = {{DW_OP_bregx, column.kind == ColumnKind::in_register ? operand : number}};
  }
  return rule;
}

// Only such a function saves the registers that carry an exception, and not the next one as well.
bool saves_exception_registers(const CfiRow& row, const Abi& abi) {
  const unsigned count = abi.has_link_register ? 4 : 2;
  for (unsigned number = 0; number < count; ++number) {
    if (!slot_of(row.columns[number])) return false;
  }
  return abi.word_bytes == 8 && !row.columns[count].has_rule();
}

uint32_t unchanged_registers(const CfiRow& row, const Abi& abi) {
  uint32_t unchanged = 0;
  for (uint32_t rest = abi.callee_saved; rest != 0; rest &= rest - 1) {
    const int number = std::countr_zero(rest);
    if (row.columns[number].kind == ColumnKind::unchanged) unchanged |= uint32_t{1} << number;
  }
  return unchanged;
}

std::optional<UnwindRule> as_offsets(const CfiRow& row, const Abi& abi) {
  const CfiColumn& stack_pointer = row.columns[abi.stack_pointer];
  const bool is_the_cfa = stack_pointer.kind == ColumnKind::is_offset && stack_pointer.number == 0;
  if (!row.cfa_expression.empty() || !std::in_range<int32_t>(row.cfa_offset) ||
      (stack_pointer.has_rule() && !is_the_cfa)) {
    return std::nullopt;
  }
  UnwindRule rule{.kind = UnwindRule::Kind::offsets,
                  .cfa_register = static_cast<uint8_t>(row.cfa_register)};
  rule.frame = {static_cast<int32_t>(row.cfa_offset), unchanged_registers(row, abi)};
  for (const auto& [number, slot] : {std::pair(abi.return_address, &rule.return_address_slot),
                                     std::pair(abi.frame_pointer, &rule.frame_pointer_slot),
                                     std::pair(abi.base_pointer, &rule.base_pointer_slot)}) {
    const CfiColumn& column = row.columns[number];
    if (!column.has_rule()) continue;
    *slot = slot_of(column).value_or(0);
    if (*slot == 0) return std::nullopt;
    // Once an epilogue has popped it, its slot is out of the copy and the register is right again.
    rule.frame.preserved |= abi.callee_saved & uint32_t{1} << number;
  }
  return rule;
}

GeneralRule as_general(const CfiRow& row, const CommonEntry& common, const Abi& abi) {
  GeneralRule rule{.cfa = {{DW_OP_bregx, row.cfa_register, static_cast<uint64_t>(row.cfa_offset)}},
                   .return_address = register_rule(row, common.return_column, abi),
                   .preserved = abi.callee_saved,
                   .is_signal_frame = common.is_signal_frame,
                   .delivers_exceptions = saves_exception_registers(row, abi)};
  if (!row.cfa_expression.empty()) {
    rule.cfa = decode_expression(row.cfa_expression, abi.word_bytes, false);
  }
  const unsigned count = abi.has_link_register ? Registers::kCount : abi.return_address;
  for (unsigned number = 0; number < count; ++number) {
    const CfiColumn& column = row.columns[number];
    if (column.has_rule()) rule.saved.push_back(register_rule(row, number, abi));
    if (column.kind == ColumnKind::undefined) rule.preserved &= ~(uint32_t{1} << number);
  }
  return rule;
}

}  // namespace

std::optional<UnwindRule> CfiReader::rule_at(LinkAddress address) {
  const std::optional<FunctionEntry> function = entries_.find(address);
  if (!function || function->common->return_column >= Registers::kCount) return std::nullopt;
  const CommonEntry& common = *function->common;
  const std::optional<CfiRow> row = row_at(*function, address);
  if (!row) return std::nullopt;

  const CfiColumn& return_address = row->columns[common.return_column];
  if (return_address.kind == ColumnKind::undefined) {
    return UnwindRule{.kind = UnwindRule::Kind::outermost};
  }
  if ((!return_address.has_rule() && !abi_.has_link_register) ||
      (row->cfa_expression.empty() && row->cfa_register >= Registers::kCount)) {
    return std::nullopt;
  }
  if (!common.is_signal_frame && common.return_column == abi_.return_address &&
      !saves_exception_registers(*row, abi_)) {
    if (const std::optional<UnwindRule> rule = as_offsets(*row, abi_)) return rule;
  }
  return general_rules_.keep(as_general(*row, common, abi_));
}

std::optional<AddressRange> CfiReader::function_at(LinkAddress address) {
  const std::optional<FunctionEntry> function = entries_.find(address);
  return function ? std::optional(function->range) : std::nullopt;
}

}  // namespace op
