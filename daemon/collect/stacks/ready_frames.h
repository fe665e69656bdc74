#pragma once

#include "daemon/collect/stacks/stack_tracer.h"

namespace op {

// Numbers the frames that a source has supplied. An address that nothing maps ends the stack.
class ReadyFrameTracer {
 public:
  ReadyFrameTracer(const CollectorSettings& settings, FrameTable& frames,
                   std::shared_ptr<Binary> unknown)
      : settings_(settings), frames_(frames), unknown_(std::move(unknown)) {}

  // The mapping that a frame's address is in, or null.
  static const Mapping* locate(const ReadyFrame& frame, const TrackedProcess& process);

  // The result is valid until the next call.
  const Trace& trace(std::span<const ReadyFrame> frames, const TrackedProcess& process);
  const Trace& trace(const KeptStack& stack);

 private:
  bool add(const ReadyFrame& frame, const TrackedProcess& process);
  void add(const std::shared_ptr<Binary>& binary, FileOffset offset, bool is_return_address);

  const CollectorSettings& settings_;
  FrameTable& frames_;
  std::shared_ptr<Binary> unknown_;
  Trace trace_;
};

}  // namespace op
