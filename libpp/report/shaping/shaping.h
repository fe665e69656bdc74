#pragma once

#include <absl/container/flat_hash_set.h>

#include "libop/session/reading/read_plan.h"
#include "libpp/report/profile_request.h"
#include "libpp/report/shaping/ending.h"
#include "libpp/report/shaping/own_callers.h"

namespace op {

// Asks for the callers and dimensions that shaping the selected metrics takes.
void widen_plan_for_shaping(const Selection& selection, ReadPlan& plan);

// Where tables charge a count, given a stack that may end in its state.
StackId charged_stack(const Selection& selection, const Count& count, OwnCallers& callers);

// Rewrites a selection's waits and allocations to end as a view wants them.
class StackShaper {
 public:
  // It may add images, so it comes before the profile's Symbolizer.
  StackShaper(Selection& selection, const ProfileRequest& request, Ending ending);

  void shape(Symbolizer& symbolizer);

  // For a frame that took the charge for its callees: the level of its inline chain that did.
  std::optional<size_t> charged_level(FrameId frame);
  size_t folded_threads() const { return folded_threads_; }

 private:
  void end_stacks();

  Selection& selection_;
  const ProfileRequest& request_;
  Ending ending_;
  std::optional<ImageId> state_image_;  // only with a wall-clock metric; the idle one follows it
  std::optional<OwnCallers> callers_;
  absl::flat_hash_set<FrameId> charged_frames_;
  size_t folded_threads_ = 0;
};

}  // namespace op
