#pragma once

#include <absl/container/flat_hash_map.h>

#include <vector>

#include "daemon/collect/stacks/stack_tracer.h"
#include "daemon/collect/tally.h"

namespace op {

// Stacks that outlast their batch, as one tree. Unlike KeptStacks, a million of them are cheap to
// find, to hold and to charge again.
class LastingStacks {
 public:
  // Leaves out the innermost frames for which `is_plumbing` holds, but never the last one.
  LastingStack add(const Trace& trace, const FrameTable& frames, const FrameTest& is_plumbing);

  // Its innermost frames, up to the first caller in generated code.
  StackId before_generated_code(StackId stack);

  // Enters it in the batch under way.
  StackId in_batch(StackId stack, FrameTable& frames, Tally& tally);
  void finish_batch();

 private:
  static constexpr uint32_t kNone = 0xffffffff;

  struct LastingFrame {
    ReadyFrame frame;
    enum class Plumbing : uint8_t { unknown, yes, no } plumbing = Plumbing::unknown;
  };

  FrameId lasting_frame(FrameId in_batch, const FrameTable& frames);

  std::vector<LastingFrame> frames_;
  absl::flat_hash_map<ReadyFrame, FrameId> frame_ids_;
  Tally tree_;
  std::vector<FrameId> path_;
  // For the batch under way.
  std::vector<FrameId> lasting_frames_;  // by its frames
  std::vector<StackId> batch_stacks_;    // by lasting stack
};

}  // namespace op
