// What is read of a sleeping thread: its files in /proc, and the code of a function on its stack.
#include "daemon/sources/wall/task_files.h"
#include "daemon/sources/wall/wait_reasons.h"
#include "daemon/unwind/code/frame_pointer.h"
#include "tests/fuzz/targets/targets.h"

namespace op::fuzz {
namespace {

bool parse_sleeper(std::string_view input) {
  const std::string_view text = take_part(input);
  const std::optional<SleeperCall> call = parse_sleeper_call(text);
  if (call) {
    require(!descriptor_of(*call) || reason_for_call(*call) == nullptr, "a call has one reason");
  }
  require(reason_for_channel(text) != nullptr, "every wait has a reason");
  const bool has_callers = !parse_kernel_stack(text).empty();
  for (const Architecture architecture : {Architecture::x86_64, Architecture::aarch64}) {
    CodeBytes code(architecture, input);
    const std::optional<int32_t> distance = find_frame_pointer_distance(
        code, {LinkAddress(0), LinkAddress(input.size())}, LinkAddress(input.size() / 2));
    require(distance.value_or(0) >= 0, "a frame lies above the stack pointer");
  }
  const bool has_state = parse_task_state(text) != '\0';
  return parse_scheduler_times(text) || call || has_callers || has_state;
}

Inputs sleeper_seeds() {
  return {"202 0x4040 0x80 0x2 0x0 0x0 0x0 0x7ffd0000 0x7f12\n" + kNextPart +
              "\x55\x48\x89\xe5\x53\x48\x83\xec\x18\xff\xd0\x74\x03\x48\x29\xc4\xff\xe1\xc9\xc3",
          "-1 0xffd0 0x8048\n", "12 (a b) S 1 2\n", "5 67 8\n",
          "[<0>] pipe_read+0x1f/0x80 [fuse]\n[<0>] vfs_read+0x2/0x9\n"};
}

}  // namespace

const Target kSleeper{"sleeper", parse_sleeper, sleeper_seeds};

}  // namespace op::fuzz
