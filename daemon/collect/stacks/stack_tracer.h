#pragma once

#include <vector>

#include "daemon/collect/collector.h"
#include "daemon/collect/processes/process_table.h"
#include "daemon/collect/stacks/frame_table.h"
#include "daemon/collect/stacks/missing_registers.h"

namespace op {

class WalkEvidence;

// The frames of one sample.
struct Trace {
  std::vector<FrameId> frames;  // innermost first; never empty
  const char* cut = nullptr;    // why the outer callers are missing: one of the names in op::cut
  bool is_mapped = true;        // false if the sampled address itself is unknown
  bool touches_anonymous = false;
  // In a process with an interpreter, that of each frame if they are all known; 0 in the kernel.
  std::vector<uint64_t> stack_pointers;
};

// Turns a sample's addresses into frames: the kernel's part, then the user's.
class StackTracer {
 public:
  StackTracer(const CollectorSettings& settings, SystemProvider& provider, FrameTable& frames);

  // The mapping that the sample fell in, or null.
  const Mapping* locate(const Sample& sample, const TrackedProcess& process);

  // `leaf` is what locate() has just given. The result is valid until the next call.
  const Trace& trace(const Sample& sample, const Mapping* leaf, const TrackedProcess& process);

  // Until it is called with null.
  void keep_evidence_in(WalkEvidence* evidence) { evidence_ = evidence; }
  void shed_stacks(bool shed) { shed_ = shed; }
  const std::shared_ptr<Binary>& unknown() const { return unknown_; }

 private:
  void add_kernel_frame(const Mapping* mapping, RuntimeAddress address, bool is_return_address);
  FrameTable::Entry& add_user_frame(const Mapping& mapping, RuntimeAddress address,
                                    bool is_return_address);
  // Each of these gives the cause of a cut, or null.
  const char* add_kernel_callers(const Sample& sample);
  const char* add_callers_of_leaf(const Sample& sample, const Mapping& leaf,
                                  const TrackedProcess& process);
  const char* add_callers_after_skid(Sample sample, RuntimeAddress interrupted, const Mapping& leaf,
                                     const TrackedProcess& process);
  const char* add_user_frames(const Sample& sample, const TrackedProcess& process);
  const char* follow_call_chain(const Sample& sample, const TrackedProcess& process);
  const char* unwind(const Sample& sample, const TrackedProcess& process);

  const CollectorSettings& settings_;
  SystemProvider& provider_;
  FrameTable& frames_;
  std::shared_ptr<Binary> unknown_;
  const Mapping guest_{.binary = std::make_shared<Binary>(marker_image(ImageKind::guest))};
  MissingRegisters missing_;
  Trace trace_;
  WalkEvidence* evidence_ = nullptr;
  bool shed_ = false;
};

}  // namespace op
