#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "daemon/unwind/code/instruction.h"
#include "libop/elf/segments.h"

namespace op {

// Machine code, and what little else is known of it.
class CodeImage {
 public:
  explicit CodeImage(Architecture architecture) : architecture_(architecture) {}
  virtual ~CodeImage() = default;

  Architecture architecture() const { return architecture_; }
  Instruction instruction_at(LinkAddress address) {
    return decode_instruction(architecture_, bytes_at(address));
  }

  bool ends_piece(LinkAddress address) {
    const std::optional<AddressRange> piece = piece_at(address - 1);
    return piece && piece->end == address;
  }

  // Enough for an instruction, unless the code ends first. Valid until the next call.
  virtual std::string_view bytes_at(LinkAddress address) = 0;
  // The unbroken piece of a function that holds `address`.
  virtual std::optional<AddressRange> piece_at(LinkAddress /*address*/) { return std::nullopt; }
  // False for a part such as NAME.cold: nothing tells what that finds on the stack.
  virtual bool has_entry(const AddressRange& /*piece*/) { return true; }
  // If this is a stub that leads to another binary, the name of that function, or "".
  virtual std::optional<std::string> import_at(LinkAddress /*address*/) { return std::nullopt; }

 private:
  Architecture architecture_;
};

// Bare code, which starts at address 0.
class CodeBytes final : public CodeImage {
 public:
  CodeBytes(Architecture architecture, std::string_view bytes)
      : CodeImage(architecture), bytes_(bytes) {}

  std::string_view bytes_at(LinkAddress address) override {
    return address.value < bytes_.size() ? bytes_.substr(address.value) : std::string_view();
  }

 private:
  std::string_view bytes_;
};

inline LinkAddress target_of(const Instruction& instruction, LinkAddress address) {
  return address + static_cast<uint64_t>(instruction.distance.value_or(0));
}

}  // namespace op
