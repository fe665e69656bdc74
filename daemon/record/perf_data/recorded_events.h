#pragma once

#include <absl/container/flat_hash_map.h>

#include <optional>
#include <string_view>
#include <vector>

#include "daemon/collect/collector.h"
#include "daemon/record/perf_data/header.h"
#include "libop/perf/record_decoder.h"

namespace op {

// The events of a recording, each of which may lay its records out differently.
class RecordedEvents {
 public:
  struct Decoded {
    Record record;
    MetricId event = 0;
  };

  // `header` must have events, and outlive it.
  explicit RecordedEvents(const PerfDataHeader& header);

  size_t size() const { return events_.size(); }
  // Whether records can be sorted. If not, the order in the file has to do.
  bool has_times() const { return has_times_; }
  uint64_t time_of(std::string_view record) const;

  // A sample of no known event is malformed. Each record must come here once.
  Decoded decode(std::string_view record);

  // With the mean period of the samples so far.
  Metric describe(MetricId event) const;
  CollectorSettings collector_settings() const;
  uint32_t stack_copy_bytes() const;
  bool has_branch_record_stacks() const;
  // The losses that decode() kept back, since some repeat what other records have said.
  void add_unreported_losses(Ledger& ledger) const;

 private:
  struct Event {
    RecordDecoder decoder;
    uint64_t samples = 0;
    uint64_t weight = 0;
  };

  std::optional<MetricId> event_of(std::string_view record) const;

  const PerfDataHeader& header_;
  std::vector<Event> events_;
  absl::flat_hash_map<uint64_t, MetricId> by_id_;
  bool has_times_ = true;
  uint64_t lost_from_rings_ = 0;
  uint64_t lost_samples_ = 0;
};

}  // namespace op
