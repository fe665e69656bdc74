#pragma once

#include <absl/container/flat_hash_map.h>

#include <array>
#include <tuple>
#include <vector>

#include "libop/session/profile.h"
#include "libop/session/stack_index.h"

namespace op {

// The stacks and counts of the batch under way.
class Tally {
 public:
  // `frames` is innermost first.
  StackId stack(const std::vector<FrameId>& frames, StackId root, int32_t cpu);
  StackId step(StackId parent, FrameId frame) {
    return stack_index_.find_or_add(stacks_, Stack{parent, frame});
  }
  const std::vector<Stack>& stacks() const { return stacks_; }

  // Adds to the row with the same key, if that is of the current time bucket.
  void add(const Count& count, uint64_t bucket_ns);
  // Without looking for such a row.
  void append(const Count& count) { counts_.push_back(count); }

  size_t rows() const { return stacks_.size() + counts_.size(); }
  void finish_batch(Profile& profile);

 private:
  using RowKey = std::tuple<MetricId, StackId, ContextId, uint64_t>;

  std::vector<Stack> stacks_;
  StackIndex stack_index_;
  std::vector<StackId> stacks_of_one_frame_;  // by frame, so that a flat sample needs no probe
  // Each CPU's last stack, outermost first. The next mostly starts the same way, and needs no
  // probe for those frames.
  std::array<std::vector<std::pair<Stack, StackId>>, 256> last_paths_;

  std::vector<Count> counts_;
  // Records come in time order, so only one bucket's rows are looked up, and they stay in cache.
  absl::flat_hash_map<RowKey, size_t> open_rows_;
  uint64_t open_until_ns_ = 0;
};

}  // namespace op
