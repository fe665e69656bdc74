#include "daemon/unwind/code/thread_starts.h"

#include <algorithm>
#include <array>

namespace op {
namespace {

using namespace std::string_view_literals;

constexpr uint64_t kCloneStubBytes = 64;  // on each side of the system call

struct CloneCode {
  std::string_view system_call;
  std::array<std::string_view, 3> number_loads;  // how glibc and musl name clone and clone3
  unsigned step;
};

CloneCode clone_code_of(Architecture architecture) {
  switch (architecture) {
    case Architecture::aarch64:
      return {
          "\x01\0\0\xd4"sv, {"\x88\x1b\x80\xd2"sv, "\x88\x1b\x80\x52"sv, "\x68\x36\x80\xd2"sv}, 4};
    case Architecture::x86_32:
      return {"\xcd\x80"sv, {"\xb8\x78\0\0\0"sv, "\xb0\x78"sv, "\xb8\xb3\x01\0\0"sv}, 1};
    default:
      return {"\x0f\x05"sv, {"\xb8\x38\0\0\0"sv, "\xb0\x38"sv, "\xb8\xb3\x01\0\0"sv}, 1};
  }
}

bool is_clone_call(CodeImage& code, const CloneCode& clone, LinkAddress address) {
  if (!code.bytes_at(address).starts_with(clone.system_call)) return false;
  for (uint64_t back = clone.step; back <= kCloneStubBytes; back += clone.step) {
    const std::string_view bytes = code.bytes_at(address - back);
    if (bytes.starts_with(clone.system_call)) return false;
    if (std::any_of(clone.number_loads.begin(), clone.number_loads.end(),
                    [&](std::string_view load) { return bytes.starts_with(load); })) {
      return true;
    }
  }
  return false;
}

// From the child's first instruction of its own to its exit. It has none after a fork or a vfork,
// where it carries on with its parent's stack.
std::optional<AddressRange> child_code(CodeImage& code, LinkAddress start) {
  LinkAddress first = start;
  bool has_called = false;
  for (LinkAddress at = start; at - start < 2 * kCloneStubBytes;) {
    const Instruction instruction = code.instruction_at(at);
    at = at + instruction.size;
    const Flow flow = instruction.flow;
    if (flow == Flow::system_call || flow == Flow::call || flow == Flow::stop) {
      return has_called ? std::optional(AddressRange{first, at}) : std::nullopt;
    }
    has_called |= flow == Flow::indirect_call;
    if (!has_called && (flow == Flow::branch || flow == Flow::leave)) first = at;
  }
  return std::nullopt;
}

}  // namespace

AddressRange entry_code(CodeImage& code, LinkAddress entry_point) {
  constexpr uint64_t kMaxBytes = 128;
  std::optional<LinkAddress> after_first_call;
  for (LinkAddress at = entry_point; at - entry_point < kMaxBytes;) {
    const Instruction instruction = code.instruction_at(at);
    const Flow flow = instruction.flow;
    // musl's entry ends with a call, and some ordinary function follows it.
    if (flow == Flow::leave || (after_first_call && (flow == Flow::branch || flow == Flow::jump)))
      break;
    at = at + instruction.size;
    if (!instruction.falls_through()) return {entry_point, at};
    if (!after_first_call && instruction.is_call()) after_first_call = at;
  }
  return {entry_point, after_first_call.value_or(entry_point)};
}

std::optional<ClonePart> clone_part_at(CodeImage& code, LinkAddress address) {
  const CloneCode clone = clone_code_of(code.architecture());
  const LinkAddress aligned = address - address.value % clone.step;
  for (uint64_t back = clone.system_call.size(); back <= kCloneStubBytes; back += clone.step) {
    if (!is_clone_call(code, clone, aligned - back)) continue;
    const auto child = child_code(code, aligned - back + clone.system_call.size());
    if (!child || address >= child->end) return std::nullopt;
    return child->contains(address) ? ClonePart::child : ClonePart::both_threads;
  }
  return std::nullopt;
}

}  // namespace op
