#include "daemon/collect/stacks/lasting_stacks.h"

namespace op {

FrameId LastingStacks::lasting_frame(FrameId in_batch, const FrameTable& frames) {
  if (in_batch >= lasting_frames_.size()) lasting_frames_.resize(in_batch + 1, kNone);
  FrameId& id = lasting_frames_[in_batch];
  if (id != kNone) return id;
  const Frame& frame = frames[in_batch];
  const ReadyFrame ready{frames.binary(frame.image), frame.offset.value, frame.is_return_address};
  const auto [found, is_new] = frame_ids_.try_emplace(ready, frames_.size());
  if (is_new) frames_.push_back({ready});
  return id = found->second;
}

LastingStack LastingStacks::add(const Trace& trace, const FrameTable& frames,
                                const FrameTest& is_plumbing) {
  using Plumbing = LastingFrame::Plumbing;
  path_.clear();
  for (const FrameId& in_batch : trace.frames) {
    const FrameId id = lasting_frame(in_batch, frames);
    if (path_.empty() && &in_batch != &trace.frames.back()) {
      LastingFrame& lasting = frames_[id];
      if (lasting.plumbing == Plumbing::unknown) {
        lasting.plumbing = is_plumbing(lasting.frame) ? Plumbing::yes : Plumbing::no;
      }
      if (lasting.plumbing == Plumbing::yes) continue;
    }
    path_.push_back(id);
  }
  const size_t known = tree_.stacks().size();
  const StackId id = tree_.stack(path_, trace.cut != nullptr ? kTruncatedRoot : kStackRoot, 0);
  return {.id = id,
          .depth = static_cast<uint32_t>(path_.size()),
          .is_new = id >= known,
          .touches_anonymous = trace.touches_anonymous};
}

StackId LastingStacks::before_generated_code(StackId stack) {
  path_.clear();
  for (StackId id = stack; !is_root(id); id = tree_.stacks()[id].parent) {
    const FrameId frame = tree_.stacks()[id].frame;
    if (id != stack && frames_[frame].frame.binary->traits().is_generated) {
      return tree_.stack(path_, kTruncatedRoot, 0);
    }
    path_.push_back(frame);
  }
  return stack;
}

StackId LastingStacks::in_batch(StackId stack, FrameTable& frames, Tally& tally) {
  const std::vector<Stack>& stacks = tree_.stacks();
  batch_stacks_.resize(stacks.size(), kNone);
  path_.clear();
  for (; !is_root(stack) && batch_stacks_[stack] == kNone; stack = stacks[stack].parent) {
    path_.push_back(stack);
  }
  StackId parent = is_root(stack) ? stack : batch_stacks_[stack];
  for (; !path_.empty(); path_.pop_back()) {
    const ReadyFrame& ready = frames_[stacks[path_.back()].frame].frame;
    const FrameId frame =
        frames.frame(ready.binary, FileOffset(ready.place), ready.is_return_address).id;
    parent = batch_stacks_[path_.back()] = tally.step(parent, frame);
  }
  return parent;
}

void LastingStacks::finish_batch() {
  lasting_frames_.clear();
  batch_stacks_.clear();
}

}  // namespace op
