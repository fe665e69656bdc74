#include "daemon/unwind/expression.h"

#include <dwarf.h>

#include <algorithm>
#include <array>

#include "libop/elf/field_reader.h"

namespace op {
namespace {

// A branch's operand is still its distance in bytes.
Operation read_operation(FieldReader& reader, unsigned word_bytes) {
  const uint8_t code = reader.u8();
  const auto signed_leb = [&] { return static_cast<uint64_t>(reader.sleb128()); };
  const auto fixed = [&](size_t size, bool is_signed) {
    return is_signed ? static_cast<uint64_t>(reader.signed_number(size)) : reader.number(size);
  };
  if (code >= DW_OP_const1u && code <= DW_OP_const8s) {
    return {code, fixed(size_t{1} << (code - DW_OP_const1u) / 2, code % 2 == 1)};
  }
  if (code >= DW_OP_breg0 && code <= DW_OP_breg31) return {code, signed_leb()};
  switch (code) {
    // clang-format off
    case DW_OP_addr:                           return {code, fixed(word_bytes, false)};
    case DW_OP_constu: case DW_OP_plus_uconst: return {code, reader.uleb128()};
    case DW_OP_consts:                         return {code, signed_leb()};
    case DW_OP_pick: case DW_OP_deref_size:    return {code, fixed(1, false)};
    case DW_OP_skip: case DW_OP_bra:           return {code, fixed(2, true)};
    case DW_OP_bregx:                          return {code, reader.uleb128(), signed_leb()};
    default:                                   return {code};
      // clang-format on
  }
}

std::optional<uint64_t> apply_binary(uint8_t opcode, uint64_t a, uint64_t b) {
  const auto signed_a = static_cast<int64_t>(a);
  const auto signed_b = static_cast<int64_t>(b);
  switch (opcode) {
    // clang-format off
    case DW_OP_and:   return a & b;
    case DW_OP_or:    return a | b;
    case DW_OP_xor:   return a ^ b;
    case DW_OP_plus:  return a + b;
    case DW_OP_minus: return a - b;
    case DW_OP_mul:   return a * b;
    case DW_OP_shl:   return b < 64 ? a << b : 0;
    case DW_OP_shr:   return b < 64 ? a >> b : 0;
    case DW_OP_shra:  return signed_a >> std::min<uint64_t>(b, 63);
    case DW_OP_eq:    return a == b;
    case DW_OP_ne:    return a != b;
    case DW_OP_lt:    return signed_a < signed_b;
    case DW_OP_le:    return signed_a <= signed_b;
    case DW_OP_gt:    return signed_a > signed_b;
    case DW_OP_ge:    return signed_a >= signed_b;
    // clang-format on
    case DW_OP_mod:
      return b != 0 ? std::optional(a % b) : std::nullopt;
    case DW_OP_div:
      if (b == 0) return std::nullopt;
      return signed_b == -1 ? 0 - a : static_cast<uint64_t>(signed_a / signed_b);
    default:
      return std::nullopt;
  }
}

class StackMachine {
 public:
  explicit StackMachine(const ExpressionInputs& inputs) : inputs_(inputs) {}

  Evaluation run(const Expression& expression) {
    constexpr unsigned kMaxSteps = 256;
    for (unsigned steps = 0; next_ < expression.size() && ok(); ++steps) {
      if (steps == kMaxSteps) return {Status::invalid};
      execute(expression[next_++]);
    }
    const uint64_t top = pop();
    if (ok()) result_.value = top;
    return result_;
  }

 private:
  using Status = Evaluation::Status;

  bool ok() const { return result_.status == Status::ok; }
  void fail(Status status, uint64_t address = 0) {
    if (ok()) result_ = {status, address};
  }
  void push(uint64_t value) {
    if (depth_ == stack_.size()) return fail(Status::invalid);
    stack_[depth_++] = inputs_.word_bytes == 4 ? static_cast<uint32_t>(value) : value;
  }
  uint64_t peek(uint64_t from_top) {
    if (from_top < depth_) return stack_[depth_ - 1 - from_top];
    fail(Status::invalid);
    return 0;
  }
  uint64_t pop() {
    const uint64_t top = peek(0);
    if (depth_ > 0) --depth_;
    return top;
  }
  // Moves the top down by `count` - 1 places.
  void sink(size_t count) {
    if (depth_ < count) return fail(Status::invalid);
    uint64_t* end = stack_.data() + depth_;
    std::rotate(end - count, end - 1, end);
  }
  void push_register(uint64_t number, uint64_t offset) {
    if (number >= Registers::kCount || !inputs_.registers.has(static_cast<unsigned>(number))) {
      return fail(Status::unknown_register);
    }
    push(inputs_.registers.values[number] + offset);
  }
  void dereference(uint64_t size) {
    const uint64_t address = pop();
    uint64_t value = 0;
    if (!inputs_.stack.read(address, inputs_.word_bytes, value)) fail(Status::unreadable, address);
    push(size < 8 ? value & ((uint64_t{1} << 8 * size) - 1) : value);
  }

  void execute(const Operation& operation) {
    const uint8_t code = operation.opcode;
    const uint64_t operand = operation.operand;
    if (code >= DW_OP_lit0 && code <= DW_OP_lit31) return push(code - DW_OP_lit0);
    if (code >= DW_OP_const1u && code <= DW_OP_consts) return push(operand);
    if (code >= DW_OP_breg0 && code <= DW_OP_breg31)
      return push_register(code - DW_OP_breg0, operand);
    switch (code) {
      // clang-format off
      case DW_OP_bregx:          return push_register(operand, operation.second_operand);
      case DW_OP_call_frame_cfa: return push(inputs_.cfa);
      case DW_OP_deref:          return dereference(inputs_.word_bytes);
      case DW_OP_deref_size:     return dereference(operand);
      case DW_OP_plus_uconst:    return push(pop() + operand);
      case DW_OP_neg:            return push(0 - pop());
      case DW_OP_not:            return push(~pop());
      case DW_OP_dup:            return push(peek(0));
      case DW_OP_over:           return push(peek(1));
      case DW_OP_pick:           return push(peek(operand));
      case DW_OP_swap:           return sink(2);
      case DW_OP_rot:            return sink(3);
      case DW_OP_drop:           pop(); return;
      case DW_OP_nop:            return;
      case DW_OP_skip:           next_ = operand; return;
      case DW_OP_bra:            next_ = pop() != 0 ? operand : next_; return;
      // clang-format on
      default:
        break;
    }
    const uint64_t right = pop();
    const std::optional<uint64_t> value = apply_binary(code, pop(), right);
    if (!value) return fail(Status::invalid);
    push(*value);
  }

  const ExpressionInputs& inputs_;
  std::array<uint64_t, 16> stack_{};
  size_t depth_ = 0;
  uint64_t next_ = 0;
  Evaluation result_;
};

}  // namespace

Expression decode_expression(std::string_view code, unsigned word_bytes, bool starts_with_cfa) {
  constexpr size_t kMaxOperations = 64;
  Expression expression;
  std::vector<uint64_t> ends;  // of each operation, in bytes
  expression.push_back({starts_with_cfa ? uint8_t{DW_OP_call_frame_cfa} : uint8_t{DW_OP_nop}});
  ends.push_back(0);
  for (FieldReader reader(code, false); reader.remaining() > 0;) {
    expression.push_back(read_operation(reader, word_bytes));
    ends.push_back(code.size() - reader.remaining());
    if (!reader.ok() || expression.size() > kMaxOperations + 1) return {};
  }
  for (size_t index = 0; index < expression.size(); ++index) {
    Operation& operation = expression[index];
    if (operation.opcode != DW_OP_skip && operation.opcode != DW_OP_bra) continue;
    const auto before_target = std::find(ends.begin(), ends.end(), ends[index] + operation.operand);
    if (before_target == ends.end()) return {};
    operation.operand = static_cast<uint64_t>(before_target - ends.begin()) + 1;
  }
  return expression;
}

Evaluation evaluate(const Expression& expression, const ExpressionInputs& inputs) {
  return StackMachine(inputs).run(expression);
}

}  // namespace op
