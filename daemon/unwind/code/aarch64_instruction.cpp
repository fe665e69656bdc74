#include <utility>

#include "daemon/unwind/code/instruction.h"
#include "libop/base/byte_reader.h"

namespace op {
namespace {

// The encodings are those of the Arm Architecture Reference Manual's chapter C4.
class ArmDecoder {
 public:
  explicit ArmDecoder(uint32_t word) : word_(word) {}

  Instruction decode() {
    out_.size = 4;
    out_.opens_frame = is(0xffe07fff, 0xa9a07bfd);  // stp x29, x30, [sp, #-N]!
    if (is(0x1c000000, 0x14000000)) {
      decode_flow();
    } else if (is(0x0a000000, 0x08000000)) {
      decode_memory();
    } else if (is(0x1c000000, 0x10000000)) {
      decode_with_immediate();
    } else if (is(0x0e000000, 0x0a000000)) {
      decode_with_registers();
    } else if (is(0xffff0000, 0) || is(0x1a000000, 0x02000000)) {  // udf; not allocated
      out_.flow = Flow::stop;
    } else if (is(0xffa0f000, 0x04205000)) {  // addvl and addpl, whose steps the CPU chooses
      out_.clobbers = uint32_t{1} << first();
    }
    return out_;
  }

 private:
  using Kind = Effect::Kind;
  static constexpr uint8_t kLastRegister = 31;  // the stack pointer or zero, by the instruction

  bool is(uint32_t mask, uint32_t pattern) const { return (word_ & mask) == pattern; }
  uint32_t bits(unsigned low, unsigned count) const { return word_ >> low & ((1U << count) - 1); }
  int32_t signed_bits(unsigned low, unsigned count) const {
    return static_cast<int32_t>(word_ << (32 - low - count)) >> (32 - count);
  }
  uint8_t register_at(unsigned low) const { return static_cast<uint8_t>(bits(low, 5)); }
  uint8_t first() const { return register_at(0); }
  uint8_t second() const { return register_at(5); }
  static uint8_t or_zero(uint8_t number) {
    return number == kLastRegister ? kZeroRegister : number;
  }
  void clobber(uint8_t number) {
    if (number != kLastRegister) out_.clobbers |= uint32_t{1} << number;
  }
  void go(Flow flow, int32_t words) {
    out_.flow = flow;
    out_.distance = int64_t{4} * words;
  }

  void decode_flow() {
    if (is(0x7c000000, 0x14000000)) {  // b, bl
      go(bits(31, 1) != 0 ? Flow::call : Flow::jump, signed_bits(0, 26));
    } else if (is(0xff000000, 0x54000000) || is(0x7e000000, 0x34000000)) {  // b.cond, cbz
      go(Flow::branch, signed_bits(5, 19));
    } else if (is(0x7e000000, 0x36000000)) {  // tbz
      go(Flow::branch, signed_bits(5, 14));
    } else if (is(0xfeff0000, 0xd61f0000)) {  // br, with or without authentication
      out_.flow = second() == 30 ? Flow::leave : Flow::indirect_jump;
    } else if (is(0xfeff0000, 0xd63f0000)) {  // blr
      out_.flow = Flow::indirect_call;
    } else if (word_ == 0xd65f03c0 || is(0xfffffbff, 0xd65f0bff)) {  // ret, retaa, retab
      out_.flow = Flow::leave;
    } else if (word_ == 0xd4000001) {
      out_.flow = Flow::system_call;
    } else if (word_ == 0xd503201f) {
      out_.flow = Flow::padding;
    } else if (!is(0xffc00000, 0xd5000000)) {  // what is left but for hints and system registers
      out_.flow = Flow::stop;
    } else if (bits(21, 1) != 0) {  // mrs
      clobber(first());
    }
  }

  void decode_with_immediate() {
    if (is(0xbf800000, 0x91000000)) {  // add, sub
      const auto amount = static_cast<int32_t>(bits(10, 12) << 12 * bits(22, 1));
      out_.add({Kind::set, first(), second(), bits(30, 1) != 0 ? -amount : amount});
    } else if (is(0x7fe00000, 0x52800000) && first() != kLastRegister) {  // movz: a frame's size
      out_.add({Kind::set, first(), kZeroRegister, static_cast<int32_t>(bits(5, 16))});
    } else if (is(0x1f800000, 0x12000000) && bits(29, 2) != 3) {  // and, which can align the stack
      out_.clobbers = uint32_t{1} << first();
    } else {
      clobber(first());
    }
  }

  void decode_with_registers() {
    if (is(0xffe0ffe0, 0xaa0003e0) && first() != kLastRegister) {  // mov
      out_.add({Kind::set, first(), or_zero(register_at(16))});
    } else if (is(0xbfe0fc00, 0x8b206000) && first() == second()) {  // add or sub, on sp too
      out_.add({bits(30, 1) != 0 ? Kind::subtract : Kind::add, first(), or_zero(register_at(16))});
    } else if (is(0x3fe00000, 0x0b200000)) {  // their other forms
      out_.clobbers = uint32_t{1} << first();
    } else if (!is(0x1fe00000, 0x1a400000)) {  // ccmp has flags in that field
      clobber(first());
    }
  }

  void transfer(uint8_t number, bool is_load, bool is_word, int32_t offset) {
    if (bits(26, 1) != 0) return;  // a vector register
    if (is_word && (!is_load || number != kLastRegister)) {
      out_.add({is_load ? Kind::load : Kind::store, or_zero(number), second(), offset});
    } else if (is_load) {
      clobber(number);
    }
  }

  void decode_memory() {
    constexpr unsigned kAfter = 1;  // the modes that move the base; the other is 3
    const unsigned size = bits(30, 2);
    if (is(0x3a000000, 0x28000000)) {  // a pair
      const unsigned mode = bits(23, 2);
      const int32_t step = signed_bits(15, 7) * (4 << (bits(26, 1) != 0 ? size : size >> 1));
      const int32_t offset = mode == kAfter ? 0 : step;
      std::pair earlier(first(), offset);
      std::pair later(register_at(10), offset + 8);
      if (first() == second()) std::swap(earlier, later);  // the base is loaded last
      transfer(earlier.first, bits(22, 1) != 0, size == 2, earlier.second);
      transfer(later.first, bits(22, 1) != 0, size == 2, later.second);
      if (mode % 2 == 1) out_.add({Kind::set, second(), second(), step});
      return;
    }
    const unsigned operation = bits(22, 2);
    const bool is_prefetch = size == 3 && operation == 2;
    const bool is_load = operation != 0 && !is_prefetch;
    const bool is_word = size == 3 && operation < 2;
    if (is(0x3b000000, 0x39000000)) {  // an unsigned offset
      transfer(first(), is_load, is_word, static_cast<int32_t>(bits(10, 12) << size));
    } else if (is(0x3b200000, 0x38000000)) {  // a signed one
      const unsigned mode = bits(10, 2);
      transfer(first(), is_load, is_word, mode == kAfter ? 0 : signed_bits(12, 9));
      if (mode % 2 == 1) out_.add({Kind::set, second(), second(), signed_bits(12, 9)});
    } else if (is(0xbe800000, 0x0c800000)) {  // vectors, moving the base
      out_.clobbers = uint32_t{1} << second();
    } else {
      transfer(first(), is_load || is(0x3b000000, 0x18000000), false, 0);
    }
  }

  uint32_t word_;
  Instruction out_;
};

}  // namespace

Instruction decode_aarch64(std::string_view code) {
  return ArmDecoder(ByteReader(code).u32()).decode();
}

}  // namespace op
