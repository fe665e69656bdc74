#pragma once

#include <array>
#include <optional>
#include <string_view>

#include "daemon/unwind/registers.h"
#include "libop/elf/frame_entries.h"

namespace op {

// Where the caller's value of one register is, as call frame information (CFI) says it.
struct CfiColumn {
  enum class Kind : uint8_t {
    unchanged,
    undefined,
    at_offset,  // `number` bytes from the CFA
    is_offset,
    in_register,  // `number`
    at_expression,
    is_expression,
  };

  Kind kind = Kind::unchanged;
  int32_t number = 0;  // for an expression, its size
  const char* code = nullptr;

  bool has_rule() const { return kind > Kind::undefined; }
  std::string_view expression() const { return {code, static_cast<size_t>(number)}; }
};

// The frame at one instruction. The CFA is a register plus an offset, unless it has an expression.
struct CfiRow {
  uint64_t cfa_register = Registers::kCount;
  int64_t cfa_offset = 0;
  std::string_view cfa_expression;
  std::array<CfiColumn, Registers::kCount> columns;
};

// Runs the entry's instructions up to `address`. Nothing if they are damaged or ask for too much.
std::optional<CfiRow> row_at(const FunctionEntry& function, LinkAddress address);

}  // namespace op
