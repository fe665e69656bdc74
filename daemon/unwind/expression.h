#pragma once

#include <compare>
#include <cstdint>
#include <string_view>
#include <vector>

#include "daemon/unwind/stack_walker.h"

namespace op {

// One decoded step of a DWARF expression.
struct Operation {
  uint8_t opcode = 0;  // DW_OP_*
  // For DW_OP_skip and DW_OP_bra, the index of the operation to go to.
  uint64_t operand = 0;
  uint64_t second_operand = 0;

  auto operator<=>(const Operation&) const = default;
};
using Expression = std::vector<Operation>;

// That of a register starts with the CFA on its stack. One that is damaged or too long comes out
// empty, and so is invalid.
Expression decode_expression(std::string_view code, unsigned word_bytes, bool starts_with_cfa);

struct Evaluation {
  enum class Status : uint8_t { ok, unknown_register, unreadable, invalid };
  Status status = Status::ok;
  uint64_t value = 0;  // if unreadable, the address
};

// What an expression may look at.
struct ExpressionInputs {
  const Registers& registers;
  const StackCopy& stack;
  unsigned word_bytes = 8;
  uint64_t cfa = 0;
};

// Gives the top of the stack. An expression that loops is invalid.
Evaluation evaluate(const Expression& expression, const ExpressionInputs& inputs);

}  // namespace op
