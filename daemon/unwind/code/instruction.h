#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <span>
#include <string_view>

#include "daemon/unwind/registers.h"

namespace op {

// Besides the DWARF numbers, an effect can name these.
inline constexpr uint8_t kZeroRegister = Registers::kCount;       // reads as 0
inline constexpr uint8_t kOtherRegister = Registers::kCount + 1;  // reads as anything

// A move of a whole word.
struct Effect {
  enum class Kind : uint8_t {
    set,       // reg = base + offset
    load,      // reg = [base + offset]
    store,     // [base + offset] = reg
    add,       // reg += base
    subtract,  // reg -= base
  };
  Kind kind = Kind::set;
  uint8_t reg = 0;
  uint8_t base = 0;
  int32_t offset = 0;
};

// Where execution goes next.
enum class Flow : uint8_t {
  next,
  padding,  // next, too
  system_call,
  branch,
  jump,
  call,
  indirect_call,
  // None of the rest comes to the next instruction.
  indirect_jump,  // within a switch, or to another function
  table_jump,     // through the global offset table, and so to another function
  leave,          // back to the caller
  stop,           // a trap, or no instruction at all
};

// What one machine instruction means for the frame, whatever the architecture.
struct Instruction {
  uint8_t size = 1;
  Flow flow = Flow::next;
  // From its own start: where it goes directly, or the address that it takes.
  std::optional<int64_t> distance;
  uint32_t clobbers = 0;     // a bit for each register that it changes in some other way
  bool opens_frame = false;  // it is how compilers begin a function that has a frame pointer

  bool is_call() const { return flow == Flow::call || flow == Flow::indirect_call; }
  bool falls_through() const { return flow != Flow::jump && flow < Flow::indirect_jump; }

  void add(const Effect& effect) { effects_[effect_count_++] = effect; }
  std::span<const Effect> effects() const { return {effects_.data(), effect_count_}; }

 private:
  std::array<Effect, 3> effects_;
  uint8_t effect_count_ = 0;
};

inline constexpr size_t kLongestInstructionBytes = 15;

Instruction decode_x86(std::string_view code, bool is_64_bit);
Instruction decode_aarch64(std::string_view code);

inline Instruction decode_instruction(Architecture architecture, std::string_view code) {
  return architecture == Architecture::aarch64
             ? decode_aarch64(code)
             : decode_x86(code, architecture == Architecture::x86_64);
}

}  // namespace op
