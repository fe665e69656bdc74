#pragma once

#include <absl/container/flat_hash_map.h>

#include <optional>
#include <tuple>
#include <vector>

#include "daemon/collect/collector.h"
#include "daemon/unwind/stack_walker.h"

namespace op {

// The words that decided a walk. Another walk from the same place, through the same code, takes the
// same way if it finds them unchanged.
class WalkEvidence {
 public:
  void start(const Abi& abi, const Registers& registers);
  // For each frame, before the step to its caller.
  void note(const StackWalker& walker, const UnwindRule& rule);
  // The walk came to the outermost frame, and by rules that need nothing else.
  bool is_whole() const { return state_ == State::whole; }
  bool holds_for(const Registers& registers, std::string_view stack) const;

 private:
  enum class State : uint8_t { walking, whole, insufficient };
  struct Word {
    uint64_t address;
    uint64_t value;
  };

  void note_word(const StackCopy& stack, uint64_t address);

  Abi abi_{};
  State state_ = State::insufficient;
  std::vector<Word> words_;  // innermost first
  // Most code keeps data in that register, so it counts only where a frame is found through it.
  uint64_t frame_pointer_slot_ = 0;  // 0 while it has its first value
  std::optional<uint64_t> first_frame_pointer_;
};

// A thread allocates from the same stacks again and again, and checking one is far cheaper than
// unwinding it.
class KnownStacks {
 public:
  // If it is not known, `evidence()` is made ready for the walk, and add() may follow.
  const LastingStack* find(const Sample& sample, Architecture machine, uint64_t thread_stamp);
  WalkEvidence& evidence() { return evidence_; }
  void add(const LastingStack& stack);
  // Whenever code may have been mapped.
  void clear();

 private:
  struct Known {
    WalkEvidence evidence;
    LastingStack stack;
  };
  using Start = std::tuple<uint64_t, uint64_t, uint64_t>;  // thread, address and stack pointer

  absl::flat_hash_map<Start, std::vector<Known>> known_;  // each use moves one forward
  size_t frames_ = 0;                                     // in all of them
  Start start_;
  WalkEvidence evidence_;
};

}  // namespace op
