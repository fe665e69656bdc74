#include "daemon/unwind/registers.h"

#include <linux/perf_event.h>
#include <sys/utsname.h>

#include <bit>

#include "libop/base/byte_reader.h"

namespace op {
namespace {

constexpr uint8_t kUnused = 0xff;
constexpr unsigned kPerfX86Pc = 8;
constexpr unsigned kPerfArm64Pc = 32;

// perf's order is ax bx cx dx si di bp sp ip, the flags, six segment registers, and r8 to r15.
constexpr std::array<uint8_t, 24> kX86_64Numbers = {
    0,       3,       2,       1,       4, 5, 6,  7,  16, kUnused, kUnused, kUnused,
    kUnused, kUnused, kUnused, kUnused, 8, 9, 10, 11, 12, 13,      14,      15};
constexpr std::array<uint8_t, 9> kX86_32Numbers = {0, 3, 1, 2, 6, 7, 5, 4, 8};

unsigned dwarf_number(Architecture architecture, unsigned perf_number) {
  switch (architecture) {
    case Architecture::x86_64:
      return perf_number < kX86_64Numbers.size() ? kX86_64Numbers[perf_number] : kUnused;
    case Architecture::x86_32:
      return perf_number < kX86_32Numbers.size() ? kX86_32Numbers[perf_number] : kUnused;
    default:
      return perf_number;
  }
}

}  // namespace

std::optional<Architecture> architecture_named(std::string_view name) {
  if (name == "x86_64") return Architecture::x86_64;
  if (name == "aarch64" || name == "arm64") return Architecture::aarch64;
  if (name.size() == 4 && name.starts_with('i') && name.ends_with("86")) {
    return Architecture::x86_32;
  }
  return std::nullopt;
}

std::optional<Architecture> this_architecture() {
  utsname names{};
  uname(&names);
  return architecture_named(names.machine);
}

std::optional<Architecture> process_architecture(Architecture machine, uint64_t perf_abi) {
  if (perf_abi == PERF_SAMPLE_REGS_ABI_64) return machine;
  if (perf_abi == PERF_SAMPLE_REGS_ABI_32 && machine != Architecture::aarch64) {
    return Architecture::x86_32;
  }
  return std::nullopt;
}

uint64_t perf_register_mask(Architecture machine) {
  switch (machine) {
    case Architecture::x86_64:
      return 0xff01ff;
    case Architecture::x86_32:
      return 0x1ff;
    default:
      return (uint64_t{2} << kPerfArm64Pc) - 1;
  }
}

std::optional<uint64_t> perf_pc(Architecture machine, uint64_t mask, std::string_view values) {
  const uint64_t bit = uint64_t{1}
                       << (machine == Architecture::aarch64 ? kPerfArm64Pc : kPerfX86Pc);
  ByteReader reader(values);
  reader.skip(sizeof(uint64_t) * static_cast<unsigned>(std::popcount(mask & (bit - 1))));
  const uint64_t pc = reader.u64();
  return (mask & bit) != 0 && reader.ok() ? std::optional(pc) : std::nullopt;
}

Registers Registers::from_perf(Architecture architecture, uint64_t mask, std::string_view values) {
  const unsigned pc_number = architecture == Architecture::aarch64 ? kPerfArm64Pc : kPerfX86Pc;
  const uint64_t width = architecture == Architecture::x86_32 ? 0xffffffff : ~uint64_t{0};
  Registers registers;
  for (ByteReader reader(values); mask != 0 && reader.remaining() >= 8; mask &= mask - 1) {
    const auto perf_number = static_cast<unsigned>(std::countr_zero(mask));
    const uint64_t value = reader.u64() & width;
    if (perf_number == pc_number) registers.pc = value;
    const unsigned number = dwarf_number(architecture, perf_number);
    if (number < kCount) registers.set(number, value);
  }
  return registers;
}

}  // namespace op
