#pragma once

#include <poll.h>

#include <memory>
#include <optional>
#include <set>
#include <vector>

#include "daemon/record/cpu_channel.h"
#include "daemon/record/duplicate_filter.h"
#include "daemon/record/record_clock.h"

namespace op {

// The kernel's side of a recording: every CPU's rings and events, drained in time order into a
// collector. One thread makes and uses it.
class Sampler {
 public:
  // Opens everything. Processes are tracked from here on, or from a held command's exec.
  Sampler(const RecorderSettings& settings, const PerfPolicy& policy, SamplingPlan& plan,
          const Notify& notify);

  void set_sampling(bool on);
  bool is_sampling() const { return sampling_; }

  // Hands over every record from before now. Samples are only counted as lost if `overloaded`.
  void drain(Collector& collector, const RecordClock& clock, bool overloaded);
  // Whether a ring of samples is over half full.
  bool is_behind();
  // Adds the lost samples that no record has told of yet.
  void settle_losses(Collector& collector);
  // For a system-wide recording: samples the CPUs that have come online, or come back.
  void follow_cpus(Collector& collector);
  // For any other, which cannot: tells once of each CPU that has come online.
  void report_new_cpus(Collector& collector, const Notify& notify);

  void add_descriptors(std::vector<pollfd>& descriptors) const;
  size_t cpu_count() const { return channels_.size(); }

 private:
  void create_channels(const std::vector<int>& cpus, RingSizes sizes);
  void index_sources();
  bool open_on(pid_t task);
  void attach(pid_t process);
  void take_tracking(Collector& collector, std::string_view bytes);
  void take_sample(Collector& collector, CpuChannel& channel, std::string_view bytes,
                   const char* cause_of_loss);

  const SamplingPlan& plan_;
  RingSizes ring_sizes_;
  std::vector<std::unique_ptr<CpuChannel>> channels_;
  std::vector<RecordSource*> sources_;  // every tracking ring, then every ring of samples
  RecordDecoder tracking_decoder_;
  std::vector<RecordDecoder> decoders_;  // by MetricId
  EventIds event_ids_;
  std::optional<DuplicateFilter> duplicates_;
  std::set<int> known_cpus_;
  // Process records were lost up to this time, so until then no mapping can be trusted.
  std::optional<uint64_t> blind_until_ns_;
  bool sampling_;
};

}  // namespace op
