#include "daemon/unwind/code/x86_encoding.h"

#include "daemon/unwind/code/instruction.h"
#include "libop/elf/field_reader.h"

namespace op {
namespace {

// What follows each opcode:
//   .  nothing          m  ModRM                      p  it is a prefix        x  it is invalid
//   b  8 bits           B  ModRM, 8 bits              w  16 bits               d  32 bits
//   z  16 or 32 bits    Z  ModRM, 16 or 32 bits       v  16, 32 or 64 bits     a  an address
//   t  B for test, else m                             T  Z for test, else m
// clang-format off
constexpr std::string_view kOneByteOperands =
    "mmmmbzxxmmmmbzxx" "mmmmbzxxmmmmbzxx" "mmmmbzpxmmmmbzpx" "mmmmbzpxmmmmbzpx"
    "................" "................" "xxxmppppzZbB...." "bbbbbbbbbbbbbbbb"
    "BZxBmmmmmmmmmmmm" "..........x....." "aaaa....bz......" "bbbbbbbbvvvvvvvv"
    "BBw.xxBZx.xx.bxx" "mmmmxxx.mmmmmmmm" "bbbbbbbbddxb...." "pxpp..tT......mm";
constexpr std::string_view kTwoByteOperands =
    "mmmmx.....x.xm.B" "mmmmmmmmmmmmmmmm" "mmmmxxxxmmmmmmmm" "......x.xxxxxxxx"
    "mmmmmmmmmmmmmmmm" "mmmmmmmmmmmmmmmm" "mmmmmmmmmmmmmmmm" "BBBBmmm.mmmmmmmm"
    "dddddddddddddddd" "mmmmmmmmmmmmmmmm" "xx.mBmmmxxxmBmmm" "mmmmmmmmmmBmmmmm"
    "mmBmBBBm........" "mmmmmmmmmmmmmmmm" "mmmmmmmmmmmmmmmm" "mmmmmmmmmmmmmmmm";
// clang-format on
static_assert(kOneByteOperands.size() == 256 && kTwoByteOperands.size() == 256);

class X86Reader {
 public:
  X86Reader(std::string_view code, bool is_64_bit)
      : reader_(code.substr(0, kLongestInstructionBytes), false), is_64_bit_(is_64_bit) {}

  std::optional<X86Encoding> read() {
    const size_t available = reader_.remaining();
    read_opcode();
    out_.is_word = is_64_bit_ ? (rex_ & kRexW) != 0 : !out_.is_short;
    out_.opcode_register = extended(out_.opcode, kRexB);
    const char form = out_.map == 0   ? kOneByteOperands[out_.opcode]
                      : out_.map == 1 ? kTwoByteOperands[out_.opcode]
                      : out_.map == 3 ? 'B'
                                      : 'm';
    if (form == 'm' || form == 'B' || form == 'Z' || form == 't' || form == 'T') read_modrm();
    if (const size_t size = immediate_bytes(form)) out_.immediate = reader_.signed_number(size);
    out_.size = static_cast<uint8_t>(available - reader_.remaining());
    // 16-bit addresses have a ModRM of their own.
    const bool is_valid = form != 'x' && form != 'p' && (is_64_bit_ || !has_short_address_);
    return is_valid && reader_.ok() ? std::optional(out_) : std::nullopt;
  }

 private:
  static constexpr unsigned kRexW = 8;
  static constexpr unsigned kRexR = 4;
  static constexpr unsigned kRexX = 2;
  static constexpr unsigned kRexB = 1;

  uint8_t extended(unsigned field, unsigned rex_bit) const {
    return static_cast<uint8_t>((field & 7) | (is_64_bit_ && (rex_ & rex_bit) != 0 ? 8 : 0));
  }

  void read_opcode() {
    uint8_t byte = reader_.u8();
    for (; kOneByteOperands[byte] == 'p'; byte = reader_.u8()) {
      out_.is_short |= byte == 0x66;
      has_short_address_ |= byte == 0x67;
      has_segment_ |= byte == 0x64 || byte == 0x65;
    }
    if (is_64_bit_ && (byte & 0xf0) == 0x40) {
      out_.has_rex = true;
      rex_ = byte;
      byte = reader_.u8();
    }
    if (byte == 0xc4 || byte == 0xc5 || byte == 0x62) {
      // These keep the bits of REX upside down.
      const unsigned first = reader_.u8();
      rex_ = ~first >> 5 & (byte == 0xc5 ? kRexR : kRexR | kRexX | kRexB);
      out_.is_vector = true;
      out_.map = byte == 0xc5 ? 1 : static_cast<uint8_t>(first & 7);
      reader_.skip(byte == 0xc5 ? 0 : byte == 0xc4 ? 1 : 2);
      byte = out_.map != 0 ? reader_.u8() : byte;
    } else if (byte == 0x0f) {
      byte = reader_.u8();
      out_.map = byte == 0x38 ? 2 : byte == 0x3a ? 3 : 1;
      if (out_.map != 1) byte = reader_.u8();
    }
    out_.opcode = byte;
  }

  void read_modrm() {
    const unsigned modrm = reader_.u8();
    const unsigned mode = modrm >> 6;
    out_.reg = extended(modrm >> 3, kRexR);
    if (mode == 3) {
      out_.rm_register = extended(modrm, kRexB);
      return;
    }
    const bool has_sib = (modrm & 7) == 4;
    const unsigned base = has_sib ? reader_.u8() : modrm;
    const bool has_index = has_sib && extended(base >> 3, kRexX) != 4;
    const bool has_base = mode != 0 || (base & 7) != 5;
    if (mode != 0 || !has_base) {
      out_.displacement = static_cast<int32_t>(reader_.signed_number(mode == 1 ? 1 : 4));
    }
    out_.is_pc_relative = !has_base && !has_sib && is_64_bit_;
    if (has_base && !has_index && !has_segment_ && !has_short_address_) {
      out_.base = extended(base, kRexB);
    }
  }

  size_t immediate_bytes(char form) const {
    const bool is_wide = is_64_bit_ && out_.is_word;
    const size_t operand_bytes = out_.is_short && !is_wide ? 2 : 4;
    const bool is_test = out_.extension() < 2;
    switch (form) {
      // clang-format off
      case 'b': case 'B': return 1;
      case 'w':           return 2;
      case 'd':           return 4;
      case 'z': case 'Z': return operand_bytes;
      case 'v':           return is_wide ? 8 : operand_bytes;
      case 'a':           return is_64_bit_ && !has_short_address_ ? 8 : 4;
      case 't':           return is_test ? 1 : 0;
      case 'T':           return is_test ? operand_bytes : 0;
      default:            return 0;
        // clang-format on
    }
  }

  FieldReader reader_;
  bool is_64_bit_;
  unsigned rex_ = 0;
  bool has_short_address_ = false;
  bool has_segment_ = false;
  X86Encoding out_;
};

}  // namespace

std::optional<X86Encoding> read_x86_encoding(std::string_view code, bool is_64_bit) {
  return X86Reader(code, is_64_bit).read();
}

}  // namespace op
