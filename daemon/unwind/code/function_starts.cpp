#include "daemon/unwind/code/function_starts.h"

namespace op {
namespace {

constexpr uint64_t kStretchBytes = 64 << 10;
constexpr size_t kMaxStarts = 1 << 16;

}  // namespace

std::optional<LinkAddress> FunctionStarts::last_up_to(LinkAddress address) {
  if (starts_.size() > kMaxStarts) {
    starts_.clear();
    swept_.clear();
  }
  const uint64_t middle = address.value / kStretchBytes;
  for (const uint64_t stretch : {middle - 1, middle, middle + 1}) {
    if (swept_.insert(stretch).second) sweep(stretch);
  }
  const auto next = starts_.upper_bound(address);
  if (next == starts_.begin() || address - *std::prev(next) > kStretchBytes) return std::nullopt;
  return *std::prev(next);
}

void FunctionStarts::sweep(uint64_t stretch) {
  // x86 code that is read from the middle of an instruction falls into step within a few.
  constexpr uint64_t kRunUpBytes = 64;
  const LinkAddress start(stretch * kStretchBytes);
  for (LinkAddress address = start - kRunUpBytes;
       address + kRunUpBytes - start < kRunUpBytes + kStretchBytes;) {
    if (code_.bytes_at(address).empty()) {  // before or after the code
      address = address + (kRunUpBytes - address.value % kRunUpBytes);
      continue;
    }
    const Instruction instruction = code_.instruction_at(address);
    if (address - start < kStretchBytes) {
      if (instruction.opens_frame) starts_.insert(address);
      if (instruction.distance &&
          (instruction.flow == Flow::call || instruction.flow == Flow::next)) {
        starts_.insert(target_of(instruction, address));
      }
    }
    address = address + instruction.size;
  }
}

}  // namespace op
