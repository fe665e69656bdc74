#pragma once

#include <absl/container/flat_hash_map.h>

#include <cstdint>
#include <utility>

#include "libop/perf/records.h"
#include "libop/session/profile.h"

namespace op {

// A thread that starts while we attach may inherit its parent's events and get its own as well,
// and the kernel does not say which threads did. So the first copy that is heard from counts.
class DuplicateFilter {
 public:
  // `id` is the kernel's for the copy that took the sample.
  bool accept(const SampleRecord& sample, MetricId event, uint64_t id) {
    return chosen_[sample.tid].try_emplace(std::pair(sample.cpu, event), id).first->second == id;
  }
  void forget(int32_t tid) { chosen_.erase(tid); }

 private:
  absl::flat_hash_map<int32_t, absl::flat_hash_map<std::pair<int32_t, MetricId>, uint64_t>> chosen_;
};

}  // namespace op
