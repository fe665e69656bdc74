#pragma once

#include <poll.h>

#include <memory>
#include <mutex>
#include <optional>
#include <set>
#include <vector>

#include "daemon/sources/kernel/coverage/task_clocks.h"
#include "daemon/sources/kernel/cpu_channel.h"

namespace op {

// Every CPU's rings and events. One thread makes and uses it, but for rescue().
class Sampler {
 public:
  // Opens everything. Processes are tracked from here on, or from a held command's exec.
  Sampler(const RecorderSettings& settings, const PerfPolicy& policy, SamplingPlan& plan,
          const Notify& notify);

  void set_sampling(bool on);

  const std::vector<std::unique_ptr<CpuChannel>>& channels() const { return channels_; }
  uint64_t ring_bytes() const { return ring_sizes_.samples; }
  // Which of the plan's events the kernel's id stands for.
  std::optional<MetricId> event_of(uint64_t id) const {
    const auto known = event_ids_.find(id);
    return known != event_ids_.end() ? std::optional(known->second) : std::nullopt;
  }
  // Whether a thread may have inherited events as well as been given its own.
  bool may_sample_twice() const { return may_sample_twice_; }

  TaskClocks& clocks() { return clocks_; }
  std::vector<EventTimes> event_times() const;  // by event, over all CPUs

  void rescue();
  // Whether a ring of samples is over half full.
  bool is_behind();
  // The lost samples that no record has told of yet.
  uint64_t newly_lost();
  // For a system-wide recording: samples the CPUs that have come online, or come back.
  void follow_cpus(Collector& collector);
  // For any other, which cannot: tells once of each CPU that has come online.
  void report_new_cpus(Collector& collector, const Notify& notify);

  // `bell`, if there is one, stands for all the rings of samples.
  void add_descriptors(std::vector<pollfd>& descriptors, std::optional<int> bell) const;

 private:
  void create_channels(const std::vector<int>& cpus, RingSizes sizes);
  bool open_on(pid_t task);
  void open_clocks(const std::vector<int>& cpus);
  void attach(const std::vector<pid_t>& processes);

  const RecorderSettings& settings_;
  const SamplingPlan& plan_;
  RingSizes ring_sizes_;
  RescueAllowance allowance_;
  TaskClocks clocks_{settings_, allowance_};
  std::mutex channels_mutex_;  // for adding one, against rescue()
  std::vector<std::unique_ptr<CpuChannel>> channels_;
  EventIds event_ids_;
  std::set<int> known_cpus_;
  bool may_sample_twice_ = false;
  bool sampling_;
};

}  // namespace op
