#pragma once

#include <absl/container/flat_hash_map.h>

#include <tuple>

#include "libop/session/profile_builder.h"
#include "libop/session/read_plan.h"

namespace op {

// Makes one profile of a session's chunks.
class ChunkJoiner {
 public:
  explicit ChunkJoiner(ReadPlan plan) : plan_(std::move(plan)) {}

  void add(Profile chunk);
  Profile finish() &&;

 private:
  void forget_other_axes(Profile& chunk) const;
  void join(const Profile& chunk);

  const ReadPlan plan_;
  size_t chunks_ = 0;
  Profile first_;  // a lone chunk needs no joining
  ProfileBuilder builder_;
  std::vector<Count> totals_;  // the builder's counts, added up, if time is not kept
  absl::flat_hash_map<std::tuple<MetricId, ContextId, StackId>, uint32_t> rows_of_totals_;
};

}  // namespace op
