#pragma once

#include <atomic>
#include <cstdint>
#include <memory>
#include <span>
#include <string_view>
#include <vector>

#include "daemon/collect/processes/binary.h"
#include "libop/base/task_records.h"
#include "libop/base/word_view.h"

namespace op {

struct InterpretedStack;

// A frame that needs no unwinding.
struct ReadyFrame {
  // Null: `place` is an address in the sample's process. Otherwise it is an offset in this.
  std::shared_ptr<Binary> binary;
  uint64_t place = 0;
  bool is_return_address = false;

  bool operator==(const ReadyFrame&) const = default;
  template <typename Hash>
  friend Hash AbslHashValue(Hash hash, const ReadyFrame& frame) {
    return Hash::combine(std::move(hash), frame.binary.get(), frame.place, frame.is_return_address);
  }
};

// A stack that has been traced, to be charged later. It outlasts its batch and its process.
struct KeptStack {
  std::vector<ReadyFrame> frames;  // innermost first; each has its binary
  const char* cut = nullptr;       // why the outer callers are missing: one of the names in op::cut
  bool is_mapped = true;           // false if the innermost address is unknown

  bool operator==(const KeptStack&) const = default;
  template <typename Hash>
  friend Hash AbslHashValue(Hash hash, const KeptStack& stack) {
    return Hash::combine(std::move(hash), stack.frames);
  }
};

// One measurement, from any source. Its views need only last until it has been charged.
struct Sample {
  MetricId metric = 0;
  uint64_t time_ns = 0;
  // Not 0: the value is spread over this many whole time buckets, of which the first begins then.
  uint64_t span_ns = 0;
  int32_t pid = -1;
  int32_t tid = -1;
  int32_t cpu = -1;
  uint64_t value = 1;             // in the metric's unit
  std::span<const Label> labels;  // by ascending tag

  // The whole stack, innermost first. If there are any, the fields below are not looked at.
  std::span<const ReadyFrame> frames;

  CpuMode mode = CpuMode::user;
  RuntimeAddress address;
  // Each is innermost first, and starts with the address at which its side was stopped.
  WordView kernel_chain;
  WordView user_chain;
  bool user_chain_is_lost = false;  // it is empty, though the thread has a user side

  uint64_t register_abi = 0;   // PERF_SAMPLE_REGS_ABI_*; 0 for a task with no user side
  uint64_t register_mask = 0;  // `registers` has a word for each bit, lowest first
  WordView registers;
  std::string_view stack;     // from the user stack pointer up: the part that could be copied
  bool stack_filled = false;  // the copy stopped at the size asked for, so there may be more
  bool is_asleep = false;     // so few of its registers are known

  // In a process with an interpreter: its frames, if they were read while the thread stood still.
  const InterpretedStack* interpreted = nullptr;

  // For a sample that is read in place: set once the bytes behind the views may be written over.
  const std::atomic<bool>* recalled = nullptr;
};

// Whether what has been read through the views so far may be wrong.
inline bool was_recalled(const std::atomic<bool>* recalled) {
  if (recalled == nullptr) return false;
  std::atomic_thread_fence(std::memory_order_acquire);
  return recalled->load();
}

}  // namespace op
