#pragma once

#include "daemon/collect/interpreters.h"
#include "daemon/collect/stacks/stack_tracer.h"

namespace op {

// Puts interpreted frames among a sample's native ones, each as a caller of the native frame that
// is running it. The interpreter's own frames stay; reports hide them.
class Weaver {
 public:
  Weaver(const CollectorSettings& settings, FrameTable& frames, Ledger& ledger)
      : settings_(settings), frames_(frames), ledger_(ledger) {}

  // Gives `native` itself, with the reason in the ledger, if `stack` is null or does not fit it.
  // The result is valid until the next call.
  const Trace& weave(const Trace& native, const Interpreter& interpreter,
                     const InterpretedStack* stack);

 private:
  const Binary& binary_of(FrameId frame) const { return *frames_.binary(frames_[frame].image); }
  // Each of these fills `hosts_`, and is false if the two stacks disagree.
  bool place_by_anchors(const Trace& native, const Interpreter& interpreter,
                        const InterpretedStack& stack);
  bool place_by_counting(const Trace& native, const Interpreter& interpreter,
                         const InterpretedStack& stack);
  void join(const Trace& native, const Interpreter& interpreter, const InterpretedStack& stack);

  const CollectorSettings& settings_;
  FrameTable& frames_;
  Ledger& ledger_;
  std::vector<size_t> hosts_;  // for each run, the index of the native frame that it comes after
  Trace woven_;
};

// Each interpreted function comes as an image of its own. This makes one of those of each file.
void join_script_images(Profile& batch);

}  // namespace op
