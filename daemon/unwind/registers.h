#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string_view>

namespace op {

// Of the sampled program, whatever the host is.
enum class Architecture : uint8_t { x86_64, x86_32, aarch64 };

// From a name as uname prints it; nothing if its stacks cannot be unwound here.
std::optional<Architecture> architecture_named(std::string_view name);
std::optional<Architecture> this_architecture();  // the running kernel's

// What a process runs as, given its sample's PERF_SAMPLE_REGS_ABI_*. Nothing for a kernel thread
// and for 32-bit Arm, which have only the kernel's own call chain.
std::optional<Architecture> process_architecture(Architecture machine, uint64_t perf_abi);

// The value for perf_event_attr::sample_regs_user.
uint64_t perf_register_mask(Architecture machine);

// The program counter among a sample's registers, which are as for Registers::from_perf().
std::optional<uint64_t> perf_pc(Architecture machine, uint64_t mask, std::string_view values);

// The roles of an architecture's registers, by DWARF number.
struct Abi {
  uint8_t word_bytes;
  uint8_t stack_pointer;
  uint8_t frame_pointer;
  uint8_t base_pointer;    // the other register that frames are commonly found through
  uint8_t return_address;  // the link register, or on x86 the program counter
  uint32_t callee_saved;   // a bit for each
  uint64_t address_mask;   // takes off a pointer authentication code
  bool has_link_register;
};

constexpr Abi abi_of(Architecture architecture) {
  switch (architecture) {
    case Architecture::x86_32:
      return {4, 4, 5, 3, 8, 0xe8, 0xffffffff, false};
    case Architecture::aarch64:
      return {8, 31, 29, 19, 30, 0x3ff80000, (uint64_t{1} << 48) - 1, true};
    default:
      return {8, 7, 6, 3, 16, 0xf048, ~uint64_t{0}, false};
  }
}

// The general registers of one frame, by DWARF number.
struct Registers {
  static constexpr unsigned kCount = 32;

  uint64_t pc = 0;
  uint32_t known = 0;  // a bit for each
  std::array<uint64_t, kCount> values{};

  // From a sample: `values` has 8 bytes for each bit of `mask`, the event's sample_regs_user.
  static Registers from_perf(Architecture architecture, uint64_t mask, std::string_view values);

  bool has(unsigned number) const { return number < kCount && (known >> number & 1) != 0; }
  void set(unsigned number, uint64_t value) {
    values[number] = value;
    known |= uint32_t{1} << number;
  }
  void move_to(uint64_t address, const Abi& abi) {
    pc = address;
    if (!abi.has_link_register) set(abi.return_address, address);
  }
  void forget(unsigned number) { known &= ~(uint32_t{1} << number); }
};

}  // namespace op
