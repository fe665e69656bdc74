#pragma once

#include <absl/container/inlined_vector.h>

#include <array>
#include <optional>
#include <vector>

#include "daemon/unwind/code/instruction.h"

namespace op {

// A value in terms of the moment at which a search began: a symbol plus an offset. The symbols
// below Registers::kCount are what those registers held then.
struct Symbolic {
  static constexpr uint32_t kZero = kZeroRegister;
  static constexpr uint32_t kUnknown = kOtherRegister;
  static constexpr uint32_t kSpentLink = kUnknown + 1;  // the link register, after a call
  static constexpr uint32_t kFirstWord = kUnknown + 2;  // and on: see MemoryWords

  uint32_t symbol = kUnknown;
  int32_t offset = 0;

  bool is_known() const { return symbol != kUnknown && symbol != kSpentLink; }
  Symbolic plus(int64_t bytes) const;
  bool operator==(const Symbolic&) const = default;
};

// Gives symbols to the words that memory held when the search began.
class MemoryWords {
 public:
  Symbolic word_at(Symbolic address);
  // Nothing unless `symbol` is such a word.
  std::optional<Symbolic> address_of(uint32_t symbol) const;

 private:
  std::vector<Symbolic> addresses_;
};

// The registers and the stack, part of the way along one path through the code.
class SymbolicState {
 public:
  SymbolicState();

  Symbolic operator[](unsigned number) const { return registers_[number]; }
  Symbolic load(Symbolic address, MemoryWords& words) const;
  // The first place that `value` was written to, and still is in.
  std::optional<Symbolic> place_of(Symbolic value) const;

  void apply(const Instruction& instruction, MemoryWords& words);
  void return_from_call(const Abi& abi);
  void clobber(uint32_t registers);

 private:
  struct Store {
    Symbolic address;
    Symbolic value;
  };
  void store(Symbolic address, Symbolic value);

  std::array<Symbolic, kOtherRegister + 1> registers_;
  absl::InlinedVector<Store, 16> stores_;
};

}  // namespace op
