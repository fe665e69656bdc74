#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

namespace op {

// The fields of an x86 instruction. Registers have the processor's numbers, not DWARF's.
struct X86Encoding {
  uint8_t size = 0;
  uint8_t map = 0;  // 0 for one-byte opcodes; 1, 2 and 3 for those after 0F, 0F 38 and 0F 3A
  uint8_t opcode = 0;
  bool is_vector = false;  // VEX or EVEX
  bool has_rex = false;
  bool is_word = false;   // its operands have the size of an address
  bool is_short = false;  // it has the prefix for 16-bit operands

  uint8_t reg = 0;                     // ModRM's middle field
  std::optional<uint8_t> rm_register;  // its other operand, if that is a register
  std::optional<uint8_t> base;         // or if it is memory at base + displacement, and no more
  bool is_pc_relative = false;
  uint8_t opcode_register = 0;  // in the opcode's low bits
  int32_t displacement = 0;
  int64_t immediate = 0;

  // Where ModRM's middle field is a part of the opcode.
  unsigned extension() const { return reg & 7U; }
};

// Nothing if the bytes are no instruction that programs use.
std::optional<X86Encoding> read_x86_encoding(std::string_view code, bool is_64_bit);

}  // namespace op
