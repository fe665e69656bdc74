#include "daemon/collect/stacks/ready_frames.h"

namespace op {

const Mapping* ReadyFrameTracer::locate(const ReadyFrame& frame, const TrackedProcess& process) {
  if (frame.binary) return nullptr;
  return process.space->find(RuntimeAddress(frame.place - (frame.is_return_address ? 1 : 0)));
}

const Trace& ReadyFrameTracer::trace(std::span<const ReadyFrame> frames,
                                     const TrackedProcess& process) {
  trace_.frames.clear();
  trace_.cut = nullptr;
  trace_.touches_anonymous = false;
  trace_.is_mapped = add(frames.front(), process);
  if (!trace_.is_mapped) trace_.frames.push_back(frames_.frame(unknown_, FileOffset(), false).id);
  if (settings_.unwind == UnwindMethod::none) return trace_;

  if (!trace_.is_mapped) trace_.cut = cut::kNoUnwindInfo;
  for (size_t depth = 1; depth < frames.size() && trace_.cut == nullptr; ++depth) {
    if (depth >= settings_.max_depth) {
      trace_.cut = cut::kTooDeep;
    } else if (!add(frames[depth], process)) {
      trace_.cut = cut::kBadFrame;
    }
  }
  return trace_;
}

const Trace& ReadyFrameTracer::trace(const KeptStack& stack) {
  trace_.frames.clear();
  trace_.cut = stack.cut;
  trace_.is_mapped = stack.is_mapped;
  trace_.touches_anonymous = false;
  for (const ReadyFrame& frame : stack.frames) {
    add(frame.binary, FileOffset(frame.place), frame.is_return_address);
  }
  return trace_;
}

bool ReadyFrameTracer::add(const ReadyFrame& frame, const TrackedProcess& process) {
  const Mapping* mapping = locate(frame, process);
  const std::shared_ptr<Binary>& binary = mapping != nullptr ? mapping->binary : frame.binary;
  if (!binary) return false;
  const FileOffset offset = mapping != nullptr ? mapping->offset_of(RuntimeAddress(frame.place))
                                               : FileOffset(frame.place);
  add(binary, offset, frame.is_return_address);
  return true;
}

void ReadyFrameTracer::add(const std::shared_ptr<Binary>& binary, FileOffset offset,
                           bool is_return_address) {
  trace_.frames.push_back(frames_.frame(binary, offset, is_return_address).id);
  trace_.touches_anonymous |= binary->traits().is_generated;
}

}  // namespace op
