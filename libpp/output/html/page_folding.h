#pragma once

#include <vector>

#include "libpp/report/resolved_profile.h"

namespace op {

inline constexpr char kFoldedName[] = "[small calls]";

// Which calls of a profile are too small for a page that has no room for all. Their samples go to
// a frame named kFoldedName, under their nearest caller that stays.
class PageFolding {
 public:
  explicit PageFolding(const ResolvedProfile& profile);

  // The limit, as a share from 0 to 1, under which at most this many stacks stay.
  float limit_for(size_t most_stacks) const;
  // What has this share or less, in every metric, is folded. At first nothing is.
  void set_limit(float share) { limit_ = share; }

  bool keeps_stack(StackId stack) const { return is_root(stack) || stack_shares_[stack] > limit_; }
  // A function that was often sampled keeps its own samples, even where its callers are folded.
  bool keeps_function(FunctionId function) const { return self_shares_[function] > limit_; }

 private:
  std::vector<float> stack_shares_;  // with callees, and added up over the metrics
  std::vector<float> self_shares_;   // by function
  float limit_ = -1;
};

}  // namespace op
