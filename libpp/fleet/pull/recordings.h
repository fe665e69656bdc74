#pragma once

#include <absl/container/flat_hash_map.h>

#include "libop/session/writing/session_writer.h"
#include "libpp/fleet/pull/inventory.h"

namespace op::fleet {

// Makes the metrics, dimensions and runs of one session out of those of the hosts' sessions.
class Recordings {
 public:
  // What is selected of one session under one set of labels.
  struct Part {
    const SessionInfo* info = nullptr;
    std::vector<Label> labels;  // with the host
    Interval time{UINT64_MAX, 0};
    std::map<int32_t, int32_t> runs;  // the new number of each of its own
  };
  struct Series {
    size_t part = 0;
    MetricId metric = 0;
  };

  Recordings(const Store& store, const Query& query, const std::vector<SeriesDay>& inventory);

  const RecordingInfo& united() const { return united_; }
  // Null for one that is not in the inventory.
  const Series* find(uint64_t series) const;
  const Part& part(size_t index) const { return parts_[index]; }
  size_t host_count() const { return host_count_; }

  // For the ledger of a run that is only partly there.
  void count_samples(int32_t run, uint64_t samples);
  // The new number of a part's run. For one that it does not list, that of its last.
  int32_t run_number(size_t part, int32_t run) const;
  std::vector<RunInfo> runs() const { return runs_; }

 private:
  void fetch_sessions(const Store& store, const std::vector<SeriesDay>& inventory);
  size_t add_part(const SeriesDay& first);
  MetricId add_metric(const Metric& metric);
  void add_runs(Part& part, const Query& query);

  std::map<uint64_t, SessionInfo> sessions_;
  std::vector<Part> parts_;
  absl::flat_hash_map<uint64_t, Series> series_;
  RecordingInfo united_;
  std::vector<RunInfo> runs_;
  std::vector<bool> is_whole_;  // by run
  size_t host_count_ = 0;
};

}  // namespace op::fleet
