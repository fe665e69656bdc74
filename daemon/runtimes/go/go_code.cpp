#include "daemon/runtimes/go/go_code.h"

#include <algorithm>

#include "libop/base/byte_reader.h"

namespace op {
namespace {

constexpr uint64_t kMostGoFunctionBytes = 1 << 20;

// The length of `OPCODE %rbp, N(%rsp)` at the start of `code`, or 0.
size_t frame_slot_instruction(std::string_view code, char opcode) {
  if (code.size() < 4 || code[0] != '\x48' || code[1] != opcode || code[3] != '\x24') return 0;
  switch (code[2]) {
    case '\x2c':
      return 4;
    case '\x6c':
      return 5;
    case '\xac':
      return 8;
    default:
      return 0;
  }
}

// How far into `code` the first instruction that fits ends.
std::optional<size_t> end_of_arm_instruction(std::string_view code, uint32_t mask, uint32_t bits) {
  for (ByteReader reader(code); reader.remaining() >= 4;) {
    if ((reader.u32() & mask) == bits) return code.size() - reader.remaining();
  }
  return std::nullopt;
}

}  // namespace

std::optional<FramePointerSetup> GoInstructions::frame_pointer_setup(
    LinkAddress frame_start) const {
  if (architecture_ == Architecture::aarch64) {
    // sub x29, sp, #8
    const auto end = end_of_arm_instruction(file_.read(frame_start, 12), ~0U, 0xd10023fd);
    if (!end) return std::nullopt;
    return FramePointerSetup{frame_start + *end, frame_start + *end};
  }
  const std::string bytes = file_.read(frame_start - 1, 17);
  if (architecture_ != Architecture::x86_64 || bytes.size() < 17) return std::nullopt;
  // push %rbp; mov %rsp, %rbp
  if (bytes.starts_with("\x55\x48\x89\xe5")) return FramePointerSetup{frame_start, frame_start + 3};
  // Before Go 1.21: sub $SIZE, %rsp; mov %rbp, N(%rsp); lea N(%rsp), %rbp
  const std::string_view code = std::string_view(bytes).substr(1);
  const size_t store = frame_slot_instruction(code, '\x89');
  const size_t link = frame_slot_instruction(code.substr(store), '\x8d');
  if (store == 0 || link == 0) return std::nullopt;
  return FramePointerSetup{frame_start + store, frame_start + store + link};
}

bool GoInstructions::has_unlinked(LinkAddress address) const {
  if (architecture_ == Architecture::aarch64) {
    const uint32_t last = ByteReader(file_.read(address - 4, 4)).u32();
    return last == 0xa97ffbfd || last == 0xf85f83fd;  // ldp x29, x30 or ldur x29, from [sp, #-8]
  }
  return std::ranges::any_of(std::initializer_list<size_t>{4, 5, 8}, [&](size_t size) {
    return frame_slot_instruction(file_.read(address - size, size), '\x8b') == size;
  });
}

bool GoInstructions::drops_frame_pointer(const GoFunction& function, LinkAddress address) const {
  if (architecture_ != Architecture::aarch64) return false;
  const std::string code = file_.read(
      function.range.start, std::min(address - function.range.start, kMostGoFunctionBytes));
  return end_of_arm_instruction(code, 0xffc003ff, 0xf940039d).has_value();  // ldr x29, [x28, #N]
}

std::optional<LinkAddress> GoInstructions::target_of_call(std::string_view call,
                                                          LinkAddress end) const {
  ByteReader reader(call);
  if (architecture_ == Architecture::aarch64) {
    const uint32_t instruction = reader.u32();
    if (end.value % 4 != 0 || instruction >> 26 != 0x25) return std::nullopt;  // bl
    return end - 4 + static_cast<uint64_t>(int64_t{static_cast<int32_t>(instruction << 6) >> 4});
  }
  if (reader.u8() != 0xe8) return std::nullopt;
  return end + static_cast<uint64_t>(int64_t{reader.read<int32_t>()});
}

std::optional<LinkAddress> GoInstructions::direct_callee(LinkAddress return_address) const {
  return target_of_call(file_.read(return_address - call_bytes(), call_bytes()), return_address);
}

std::vector<LinkAddress> GoInstructions::calls_to(const GoFunction& caller,
                                                  LinkAddress callee) const {
  const std::string code =
      file_.read(caller.range.start, std::min(caller.range.size(), kMostGoFunctionBytes));
  std::vector<LinkAddress> returns;
  for (size_t end = call_bytes(); end <= code.size(); ++end) {
    const LinkAddress address = caller.range.start + end;
    if (target_of_call(std::string_view(code).substr(end - call_bytes()), address) == callee) {
      returns.push_back(address);
    }
  }
  return returns;
}

}  // namespace op
