#pragma once

#include <vector>

#include "libop/session/profile_builder.h"
#include "libop/session/reading/count_totals.h"
#include "libop/session/reading/read_plan.h"
#include "libop/session/session_info.h"

namespace op {

// Makes one profile of a session's chunks, with only what a plan asks for.
class ChunkJoiner {
 public:
  ChunkJoiner(const SessionInfo& info, ReadPlan plan);

  void add(Profile& chunk);
  // Before add(), for a session's only chunk: its frames keep their stored order, on which that of
  // a callgrind file depends.
  void number_frames_as_in(const Profile& chunk);

  const Coarsening& coarsening() const { return coarsening_; }
  Profile finish() &&;

 private:
  void add_to_totals(Count count);
  // False if there is nothing left to give up.
  bool give_up_some_detail();
  void stay_within_limit();

  const ReadPlan plan_;
  std::vector<bool> wanted_metrics_;
  std::optional<DimensionSet> kept_;
  bool keeps_time_;
  // What stay_within_limit() may give up, first things last.
  std::vector<uint64_t> wider_buckets_ns_;
  std::vector<std::string> spare_dimensions_;
  Coarsening coarsening_;

  ProfileBuilder builder_;
  CountTotals totals_;  // the builder's counts, unless the plan keeps them as they are
};

}  // namespace op
