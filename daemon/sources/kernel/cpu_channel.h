#pragma once

#include <absl/container/flat_hash_map.h>

#include <array>
#include <memory>
#include <vector>

#include "daemon/sources/kernel/ring_queue.h"
#include "daemon/sources/kernel/sampling_plan.h"

namespace op {

// Which of the plan's events each of the kernel's ids stands for.
using EventIds = absl::flat_hash_map<uint64_t, MetricId>;

struct EventTimes {
  uint64_t enabled_ns = 0;
  uint64_t running_ns = 0;  // on a counter
};

// One CPU's two rings, and the events that write to them.
class CpuChannel {
 public:
  // Null if the rings cannot be locked in memory.
  static std::unique_ptr<CpuChannel> create(int cpu, RingSizes sizes, const SamplingPlan& plan,
                                            RescueAllowance& allowance);

  // Each is false if the task has ended.
  bool track(pid_t task, const SamplingPlan& plan);
  // Opens every event that this CPU has.
  bool sample(pid_t task, const SamplingPlan& plan, EventIds& ids);
  void close_events();
  void set_sampling(bool on);
  // For any thread. Has each sample send SIGIO to one of ours, or with 0 to none.
  void signal_samples(pid_t thread);

  // System-wide events stop for good when their CPU goes offline, however briefly.
  bool has_stopped();

  // The kernel tells of lost samples twice: in a record, but only once a later one fits, and in a
  // counter. Each of these gives the number that neither has given yet.
  uint64_t newly_lost(const LostRecord& record);
  uint64_t newly_lost();

  // For each record in the ring of samples. Gives the time of the one before.
  uint64_t note_record(uint64_t time_ns) { return std::exchange(last_record_ns_, time_ns); }

  void add_times(std::vector<EventTimes>& by_event) const;
  // For each record in the ring of samples that is neither a sample nor a loss.
  void note_throttling(const TimedRecord& record);
  uint64_t throttled_ns() const { return throttled_ns_; }

  int cpu() const { return cpu_; }
  std::array<int, 2> ring_fds() const { return {tracking_ring_->fd(), sample_ring_->fd()}; }
  const RingReader& tracking_ring() const { return tracking_ring_->reader(); }
  const RingReader& sample_ring() const { return sample_ring_->reader(); }
  TrackingQueue& tracking() { return tracking_; }
  RingQueue& samples() { return samples_; }

 private:
  CpuChannel(int cpu, std::unique_ptr<RingBuffer> tracking, std::unique_ptr<RingBuffer> samples,
             const SamplingPlan& plan, RescueAllowance& allowance);
  UniqueFd open_into(const RingBuffer& ring, perf_event_attr attr, pid_t task,
                     std::string_view name);

  int cpu_;
  std::unique_ptr<RingBuffer> tracking_ring_;
  std::unique_ptr<RingBuffer> sample_ring_;
  TrackingQueue tracking_;
  RingQueue samples_;
  std::vector<UniqueFd> trackers_;
  struct OpenEvent {
    UniqueFd fd;
    MetricId event = 0;
  };
  std::mutex signal_mutex_;  // for changing the next two, against signal_samples()
  std::vector<OpenEvent> samplers_;
  pid_t signalled_thread_ = 0;
  std::optional<uint64_t> throttled_since_ns_;
  uint64_t throttled_ns_ = 0;
  uint64_t last_record_ns_ = 0;
  uint64_t lost_in_records_ = 0;
  uint64_t lost_given_ = 0;
  uint64_t checked_ns_ = 0;
  uint64_t enabled_ns_ = 0;
};

}  // namespace op
