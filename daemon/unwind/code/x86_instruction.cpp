#include "daemon/unwind/code/instruction.h"
#include "daemon/unwind/code/x86_encoding.h"

namespace op {
namespace {

// Which general registers each opcode writes. A capital letter means only a byte of them.
//   r  ModRM's middle field     m  its other operand     x  both     o  the one in the opcode
//   a  rax and rdx              s  those, rcx, rsi and rdi           c  those and rbx
// clang-format off
constexpr std::string_view kOneByteWrites =
    "MmRraa..MmRraa.." "MmRraa..MmRraa.." "MmRraa..MmRraa.." "MmRraa.........."
    "oooooooooooooooo" "................" "...r.....r.rssss" "................"
    "Mm.m..XxMmRrmr.." "ooooooooaa.....a" "aa..ssss..ssssss" "OOOOOOOOoooooooo"
    "Mm....Mm........" "MmMm...a........" "sss.aa......aa.." "......Mm......Mm";
constexpr std::string_view kTwoByteWrites =
    "msrr............" "................" "............rr.." ".aaa............"
    "rrrrrrrrrrrrrrrr" "r..............." "................" "................"
    "................" "MMMMMMMMMMMMMMMM" "..c.mm.....mmm.r" "Mm.m..rrr.mmrrrr"
    "Xx...r.moooooooo" ".......r........" "................" "................";
// clang-format on
static_assert(kOneByteWrites.size() == 256 && kTwoByteWrites.size() == 256);

class X86Decoder {
 public:
  X86Decoder(const X86Encoding& encoding, bool is_64_bit)
      : in_(encoding),
        is_64_bit_(is_64_bit),
        abi_(abi_of(is_64_bit ? Architecture::x86_64 : Architecture::x86_32)) {}

  Instruction decode() {
    out_.size = in_.size;
    if (in_.is_vector || !(decode_flow() || decode_stack_use() || decode_move())) decode_writes();
    return out_;
  }

 private:
  using Kind = Effect::Kind;
  static constexpr unsigned kTwoByte = 0x100;

  unsigned opcode() const { return in_.map * kTwoByte + in_.opcode; }
  uint8_t dwarf(unsigned number) const {
    constexpr std::array<uint8_t, 8> kFirstEight = {0, 2, 1, 3, 7, 6, 4, 5};
    return is_64_bit_ && number < 8 ? kFirstEight[number] : static_cast<uint8_t>(number);
  }
  uint8_t memory_base() const { return in_.base ? dwarf(*in_.base) : kOtherRegister; }
  int32_t immediate() const { return static_cast<int32_t>(in_.immediate); }

  // These give true, for the instruction is then decoded.
  bool go(Flow flow) {
    out_.flow = flow;
    if (flow == Flow::branch || flow == Flow::jump || flow == Flow::call) {
      out_.distance = in_.size + in_.immediate;
    }
    return true;
  }
  bool with(Kind kind, uint8_t reg, uint8_t base, int32_t offset = 0) {
    out_.add({kind, reg, base, offset});
    return true;
  }
  bool push(uint8_t reg) {
    with(Kind::store, reg, abi_.stack_pointer, -abi_.word_bytes);
    return with(Kind::set, abi_.stack_pointer, abi_.stack_pointer, -abi_.word_bytes);
  }
  bool pop(uint8_t reg) {
    with(Kind::load, reg, abi_.stack_pointer);
    return reg == abi_.stack_pointer ||
           with(Kind::set, abi_.stack_pointer, abi_.stack_pointer, abi_.word_bytes);
  }

  bool decode_flow() {
    const unsigned code = opcode();
    if (code >> 4 == 0x07 || code >> 4 == 0x18 || code >> 2 == 0xe0 >> 2) return go(Flow::branch);
    switch (code) {
      case 0xe8:  // 32-bit code calls the next instruction to learn its own address
        return in_.immediate == 0 && !is_64_bit_ ? push(kOtherRegister) : go(Flow::call);
      case 0xe9:
      case 0xeb:
        return go(Flow::jump);
      case 0xc2:
      case 0xc3:
        return go(Flow::leave);
      case 0xcd:
        return go((in_.immediate & 0xff) == 0x80 ? Flow::system_call : Flow::stop);
      case kTwoByte + 0x05:  // syscall
        out_.clobbers = is_64_bit_ ? 1U << 2 | 1U << 11 : 0;
        return go(Flow::system_call);
      case 0xcc:             // int3
      case 0xf4:             // hlt
      case kTwoByte + 0x0b:  // ud2
      case kTwoByte + 0xb9:  // ud1
        return go(Flow::stop);
      case 0x90:
        return in_.opcode_register == 0 && go(Flow::padding);
      case kTwoByte + 0x1f:
        return go(Flow::padding);
      case 0xff:
        if (in_.extension() == 2) return go(Flow::indirect_call);
        if (in_.extension() == 3 || in_.extension() == 5) return go(Flow::stop);
        return in_.extension() == 4 &&
               go(in_.is_pc_relative ? Flow::table_jump : Flow::indirect_jump);
      default:
        return false;
    }
  }

  bool decode_stack_use() {
    const unsigned code = opcode();
    const uint8_t operand = in_.rm_register ? dwarf(*in_.rm_register) : kOtherRegister;
    if (code >> 3 == 0x50 >> 3) return push(dwarf(in_.opcode_register));
    if (code >> 3 == 0x58 >> 3) return pop(dwarf(in_.opcode_register));
    if (code == 0x68 || code == 0x6a || code == 0x9c) return push(kOtherRegister);
    if (code == 0xff && in_.extension() == 6) return push(operand);
    if (code == 0x8f && in_.extension() != 0) return go(Flow::stop);  // AMD's XOP
    if (code == 0x8f || code == 0x9d) return pop(operand);
    return code == 0xc9 && with(Kind::set, abi_.stack_pointer, abi_.frame_pointer) &&
           pop(abi_.frame_pointer);
  }

  bool decode_move() {
    if (!in_.is_word) return false;
    const uint8_t reg = dwarf(in_.reg);
    const uint8_t other = dwarf(in_.rm_register.value_or(0));
    switch (opcode()) {
      case 0x89:
        return in_.rm_register ? with(Kind::set, other, reg)
                               : with(Kind::store, reg, memory_base(), in_.displacement);
      case 0x8b:
        return in_.rm_register ? with(Kind::set, reg, other)
                               : with(Kind::load, reg, memory_base(), in_.displacement);
      case 0x8d:  // lea
        if (in_.base == in_.reg && in_.displacement == 0) return go(Flow::padding);
        if (in_.is_pc_relative) out_.distance = int64_t{in_.size} + in_.displacement;
        return with(Kind::set, reg, memory_base(), in_.displacement);
      case 0x81:
      case 0x83:
        if (!in_.rm_register || immediate() == INT32_MIN) return false;
        if (in_.extension() == 0) return with(Kind::set, other, other, immediate());
        return in_.extension() == 5 && with(Kind::set, other, other, -immediate());
      default:
        return false;
    }
  }

  char written() const {
    const unsigned code = opcode();
    if (in_.map >= 2) {  // movbe, crc32 and bit manipulation; extracting from a vector
      if (code >> 4 == 0x2f || code == 0x3f0) return 'r';
      return code >> 2 == 0x314 >> 2 ? 'm' : '.';
    }
    if (code == kTwoByte + 0x7e) return in_.is_short ? 'm' : '.';  // movd
    if (in_.is_vector) {  // moves and conversions to a general register
      constexpr std::string_view kToRegister = "\x2c\x2d\x50\x93\xc5\xd7";
      return kToRegister.find(static_cast<char>(in_.opcode)) != kToRegister.npos ? 'r' : '.';
    }
    if (code >> 2 == 0x80 >> 2 && in_.extension() == 7) return '.';   // cmp
    if (code == kTwoByte + 0xba && in_.extension() == 4) return '.';  // bt
    if (code >> 1 == 0xf6 >> 1 && in_.extension() >> 1 != 1) {        // test; multiply and divide
      return in_.extension() < 2 ? '.' : 'a';
    }
    return (in_.map == 0 ? kOneByteWrites : kTwoByteWrites)[in_.opcode];
  }

  void decode_writes() {
    const char letter = written();
    const bool is_byte = letter >= 'A' && letter <= 'Z';
    const auto write = [&](unsigned number) {
      // Without REX, bytes 4 to 7 are the second ones of the first four registers.
      out_.clobbers |= uint32_t{1} << dwarf(is_byte && !in_.has_rex ? number & 3 : number);
    };
    const char kind = is_byte ? static_cast<char>(letter - 'A' + 'a') : letter;
    if (kind == 'r' || kind == 'x') write(in_.reg);
    if ((kind == 'm' || kind == 'x') && in_.rm_register) write(*in_.rm_register);
    if (kind == 'o') write(in_.opcode_register);
    const unsigned implied = kind == 'a' ? 0x05 : kind == 's' ? 0xc7 : kind == 'c' ? 0xcf : 0;
    for (unsigned number = 0; implied >> number != 0; ++number) {
      if ((implied >> number & 1) != 0) write(number);
    }
  }

  const X86Encoding& in_;
  bool is_64_bit_;
  Abi abi_;
  Instruction out_;
};

}  // namespace

Instruction decode_x86(std::string_view code, bool is_64_bit) {
  const std::optional<X86Encoding> encoding = read_x86_encoding(code, is_64_bit);
  Instruction instruction;
  instruction.flow = Flow::stop;
  if (encoding) instruction = X86Decoder(*encoding, is_64_bit).decode();
  // push %rbp; mov %rsp, %rbp
  instruction.opens_frame = code.starts_with(is_64_bit ? "\x55\x48\x89\xe5" : "\x55\x89\xe5");
  return instruction;
}

}  // namespace op
