#pragma once

#include <functional>
#include <optional>
#include <vector>

#include "daemon/sources/recorder_settings.h"
#include "libop/perf/event_open.h"

namespace op {

// Each CPU has two rings, so that a flood of samples never costs a process record.
struct RingSizes {
  uint64_t samples = 0;
  uint64_t tracking = 0;

  // The next sizes to try; nothing once the first would go below `min_samples`.
  std::optional<RingSizes> smaller(uint64_t min_samples) const;
};

struct PlannedEvent {
  Event event;
  uint64_t rate_hz = 0;  // 0: its COUNT rules
  bool has_default_rate = false;
  bool is_detuned = false;  // see detuning.h

  // Its samples then come with switch records, and both go to sources/wall.
  bool is_wall_clock() const;
  // Whether the kernel varies the period. A timer's rate is simply a fixed period.
  bool varies_period() const { return rate_hz != 0 && event.unit != "nanoseconds"; }
  // The mean of the samples that are kept.
  uint64_t period() const;
  // For an event that follows CPU time: that of a kept sample, and that between the kernel's.
  uint64_t sample_ns() const { return varies_period() ? kSecondNs / rate_hz : period(); }
  uint64_t tick_ns() const;
};

// Decides what to ask the kernel for. It opens nothing but trial events.
class SamplingPlan {
 public:
  // Throws for settings that cannot work; tells the user what they will not get.
  SamplingPlan(const RecorderSettings& settings, const PerfPolicy& policy, const Notify& notify,
               const std::function<TrialOpen(Scope)>& trial_in = trial_for);

  // The largest rings that are of use and that `lockable_bytes` in all would hold.
  RingSizes ring_sizes(size_t cpus, uint64_t lockable_bytes) const;
  uint64_t min_ring_bytes() const;
  uint64_t wakeup_bytes(uint64_t ring_bytes) const;
  uint64_t time_to_fill_ns(uint64_t ring_bytes) const;
  // Lowers the default rate if rings of this size are too small for it, and says so.
  void fit_to_rings(uint64_t ring_bytes, const Notify& notify);

  perf_event_attr sampling_attr(const PlannedEvent& planned, const Encoding& encoding) const;
  // The event that reports mappings, names, forks and exits.
  perf_event_attr tracking_attr() const;

  const std::vector<PlannedEvent>& events() const { return events_; }
  uint32_t stack_copy_bytes() const { return stack_copy_bytes_; }
  uint32_t call_chain_limit() const { return call_chain_limit_; }
  std::optional<Architecture> machine() const { return machine_; }
  bool samples_kernel() const;
  bool was_denied_kernel() const { return was_denied_kernel_; }
  // The first event that was asked for in both modes, and whose samples each stand for a known
  // time.
  std::optional<MetricId> timer() const { return timer_; }

 private:
  void choose_rate(PlannedEvent& planned, const PerfPolicy& policy) const;
  static void choose_detuning(PlannedEvent& planned, const PerfPolicy& policy);
  void choose_modes(const PerfPolicy& policy, const Notify& notify);
  void choose_precision(PlannedEvent& planned, const std::function<TrialOpen(Scope)>& trial_in,
                        const Notify& notify) const;
  void add_stack_fields(perf_event_attr& attr) const;
  void add_common_fields(perf_event_attr& attr) const;
  uint64_t sample_bytes() const;
  uint64_t samples_per_second() const;
  uint64_t requested_ring_bytes() const;

  const RecorderSettings& settings_;
  std::vector<PlannedEvent> events_;
  std::optional<Architecture> machine_;
  uint32_t stack_copy_bytes_ = 0;
  uint32_t call_chain_limit_ = 0;
  std::optional<MetricId> timer_;
  bool was_denied_kernel_ = false;
};

// How much this process may lock in rings, if no other of its user's does.
uint64_t lockable_bytes(const PerfPolicy& policy, size_t cpus);

inline constexpr char kLockedMemoryAdvice[] =
    "Raise `ulimit -l` or kernel.perf_event_mlock_kb, or end your other profilers";

}  // namespace op
