#include "daemon/sources/kernel/sampling_plan.h"

#include <sys/resource.h>

#include <algorithm>
#include <bit>

#include "daemon/sources/kernel/detuning.h"
#include "daemon/sources/perf_events.h"
#include "libop/events/catalog.h"
#include "libop/perf/ring_buffer.h"
#include "libop/session/metrics/waiting.h"

namespace op {
namespace {

constexpr uint64_t kKiB = 1024;
constexpr uint64_t kMiB = 1024 * kKiB;
constexpr uint64_t kMaxRingBytes = 1024 * kMiB;

// How long the recorder may be kept from running before a ring overflows.
constexpr uint64_t kAmpleRingMs = 250;
constexpr uint64_t kLeastRingMs = 50;

}  // namespace

std::optional<RingSizes> RingSizes::smaller(uint64_t min_samples) const {
  if (tracking > std::max(samples / 8, 64 * kKiB)) return RingSizes{samples, tracking / 2};
  if (samples / 2 < min_samples) return std::nullopt;
  return RingSizes{samples / 2, std::min(tracking, samples / 2)};
}

bool PlannedEvent::is_wall_clock() const {
  return event.name == kWallClockEvent;
}

uint64_t PlannedEvent::period() const {
  return rate_hz == 0 || varies_period() ? event.count : kSecondNs / rate_hz;
}

uint64_t PlannedEvent::tick_ns() const {
  return is_detuned ? detuned(sample_ns()) : sample_ns();
}

SamplingPlan::SamplingPlan(const RecorderSettings& settings, const PerfPolicy& policy,
                           const Notify& notify, const std::function<TrialOpen(Scope)>& trial_in)
    : settings_(settings),
      machine_(this_architecture()),
      call_chain_limit_(std::min<uint64_t>(policy.max_stack_frames, kMaxStackDepth)) {
  if (settings.unwind == UnwindMethod::dwarf) {
    if (!machine_)
      fail("DWARF unwinding is not supported on this architecture; use frame pointers");
    stack_copy_bytes_ = settings.perf_stack_bytes(kDefaultStackCopyBytes);
  }
  for (const Event& event : settings.events) {
    PlannedEvent& planned = events_.emplace_back(PlannedEvent{event});
    choose_rate(planned, policy);
    choose_detuning(planned, policy);
    const bool follows_time = event.is_clock && !planned.is_wall_clock() &&
                              (event.unit == "nanoseconds" || planned.rate_hz != 0);
    if (!timer_ && follows_time && event.kernel && event.user) timer_ = events_.size() - 1;
  }
  if (std::ranges::any_of(events_, &PlannedEvent::is_wall_clock) &&
      settings.unwind != UnwindMethod::dwarf) {
    fail("WALL_CLOCK needs --unwind=dwarf or mixed: a sleeping thread shows no frame pointer");
  }
  const auto has_rate = [](const PlannedEvent& planned) { return planned.rate_hz != 0; };
  if (settings.frequency_hz != 0 && std::none_of(events_.begin(), events_.end(), has_rate)) {
    fail("every event has a COUNT, so the frequency would apply to none; leave one of them out");
  }
  choose_modes(policy, notify);
  for (PlannedEvent& planned : events_) {
    if (settings.precise) choose_precision(planned, trial_in, notify);
  }
}

void SamplingPlan::choose_precision(PlannedEvent& planned,
                                    const std::function<TrialOpen(Scope)>& trial_in,
                                    const Notify& notify) const {
  // With every field of the real open, since a precise mode may refuse any of them.
  const auto is_precise_in = [&](Scope scope, Event& event) {
    return request_least_skid(event, [&](const perf_event_attr& attr) {
      return trial_in(scope)(sampling_attr(planned, {.attr = attr}));
    });
  };
  if (is_precise_in(settings_.event_scope(), planned.event)) return;
  // Older kernels offer AMD's IBS only for a whole CPU.
  Event cpu_wide = planned.event;
  const bool needs_system = !settings_.samples_cpus() && is_precise_in(Scope::system, cpu_wide);
  notify(fmt::format("{} has no precise mode here{}, and is sampled as usual", planned.event.name,
                     needs_system ? " without --system-wide" : ""));
}

void SamplingPlan::choose_rate(PlannedEvent& planned, const PerfPolicy& policy) const {
  if (planned.event.count_given) return;
  if (settings_.frequency_hz == 0) {
    planned.has_default_rate = planned.event.is_clock && settings_.default_rate_hz != 0;
    if (planned.has_default_rate) {
      planned.rate_hz = std::min(settings_.default_rate_hz, policy.max_sample_rate_hz);
    }
    return;
  }
  planned.rate_hz = settings_.frequency_hz;
  if (planned.rate_hz > policy.max_sample_rate_hz) {
    fail("{} Hz would swamp the machine: kernel.perf_event_max_sample_rate allows {} at most",
         planned.rate_hz, policy.max_sample_rate_hz);
  }
  if (!planned.varies_period() && planned.period() < planned.event.min_count) {
    fail("{} Hz would swamp the machine: {} allows {} at most", planned.rate_hz, planned.event.name,
         kSecondNs / planned.event.min_count);
  }
}

void SamplingPlan::choose_detuning(PlannedEvent& planned, const PerfPolicy& policy) {
  planned.is_detuned =
      planned.event.is_clock && !planned.event.count_given &&
      retuned(planned.rate_hz) <= policy.max_sample_rate_hz &&
      (planned.varies_period() || detuned(planned.period()) >= planned.event.min_count);
}

void SamplingPlan::choose_modes(const PerfPolicy& policy, const Notify& notify) {
  const auto refuse = [&](const Event& event, pid_t task) {
    throw Error(diagnose({EACCES, event.name, event.encodings.at(0).attr, task}, policy));
  };
  if (settings_.cpu_wide && !policy.allows_system_wide()) {
    fail("--cpu-wide needs root, or kernel.perf_event_paranoid=0 (it is {})", policy.paranoid);
  }
  if (settings_.scope == Scope::system && !policy.allows_system_wide()) {
    refuse(events_.at(0).event, kEveryTask);
  }
  // Above 2, Debian's kernels refuse everything and others treat it as 2; only an open can tell.
  if (policy.allows_kernel() || !samples_kernel()) return;
  for (PlannedEvent& planned : events_) {
    if (!planned.event.user || planned.event.kernel_only) refuse(planned.event, kThisThread);
    planned.event.set_modes(false, true);
  }
  was_denied_kernel_ = true;
  if (policy.paranoid > 2 && try_event(dummy_event()) != 0) refuse(events_[0].event, kThisThread);
  notify(fmt::format(
      "Sampling user space only: the kernel needs root, or kernel.perf_event_paranoid=1 (it is {})",
      policy.paranoid));
}

bool SamplingPlan::samples_kernel() const {
  return std::any_of(events_.begin(), events_.end(),
                     [](const PlannedEvent& planned) { return planned.event.kernel; });
}

uint64_t SamplingPlan::sample_bytes() const {
  constexpr uint64_t kFlatBytes = 56;
  constexpr uint64_t kUsualChainBytes = 400;  // or the registers and the kernel's frames
  return kFlatBytes + stack_copy_bytes_ +
         (settings_.unwind == UnwindMethod::none ? 0 : kUsualChainBytes);
}

// On one busy CPU. The rate that a COUNT gives can only be guessed.
uint64_t SamplingPlan::samples_per_second() const {
  uint64_t total = 0;
  for (const PlannedEvent& planned : events_) {
    const uint64_t events_per_second = planned.event.unit == "nanoseconds" ? kSecondNs
                                       : planned.event.is_clock            ? 3'000'000'000
                                       : planned.event.needs_pmu           ? 300'000'000
                                                                           : 1'000'000;
    const uint64_t guess = events_per_second / std::max<uint64_t>(planned.event.count, 1);
    total += planned.rate_hz != 0 ? planned.rate_hz : guess;
  }
  return std::max<uint64_t>(total, 1);
}

uint64_t SamplingPlan::min_ring_bytes() const {
  return std::bit_ceil(std::max({3 * sample_bytes(), 16 * kKiB, uint64_t{page_bytes()}}));
}

uint64_t SamplingPlan::requested_ring_bytes() const {
  const uint64_t samples = std::min(settings_.ring_samples, kMaxRingBytes);
  const uint64_t bytes = std::max(settings_.ring_bytes, samples * sample_bytes());
  return bytes == 0 ? 0 : std::bit_ceil(std::clamp(bytes, min_ring_bytes(), kMaxRingBytes));
}

RingSizes SamplingPlan::ring_sizes(size_t cpus, uint64_t lockable_bytes) const {
  const uint64_t requested = requested_ring_bytes();
  RingSizes sizes{requested, std::max(requested / 8, 256 * kKiB)};
  if (sizes.samples == 0) {
    const uint64_t ample = samples_per_second() * sample_bytes() * kAmpleRingMs / 1000;
    const uint64_t most = std::clamp(std::bit_floor(256 * kMiB / cpus), 2 * kMiB, 8 * kMiB);
    sizes.samples = std::bit_ceil(std::clamp(ample, 256 * kKiB, most));
  }
  while (cpus * (sizes.samples + sizes.tracking + 2 * page_bytes()) > lockable_bytes) {
    const auto smaller = sizes.smaller(min_ring_bytes());
    if (!smaller) break;
    sizes = *smaller;
  }
  return sizes;
}

uint64_t SamplingPlan::wakeup_bytes(uint64_t ring_bytes) const {
  const uint64_t room = std::min(settings_.watershed_samples, kMaxRingBytes) * sample_bytes();
  if (room != 0 && room < ring_bytes) return ring_bytes - room;
  // Each waking starts with cold caches, so fewer are cheaper.
  return ring_bytes / 4;
}

uint64_t SamplingPlan::time_to_fill_ns(uint64_t ring_bytes) const {
  return ring_bytes / sample_bytes() * kSecondNs / samples_per_second();
}

void SamplingPlan::fit_to_rings(uint64_t ring_bytes, const Notify& notify) {
  const uint64_t bearable = ring_bytes / sample_bytes() * 1000 / kLeastRingMs;
  const uint64_t wanted = samples_per_second();
  const std::string cause =
      fmt::format("Only {} KiB per CPU can be locked for samples", ring_bytes / kKiB);
  if (requested_ring_bytes() > ring_bytes)
    notify(fmt::format("{}. {}", cause, kLockedMemoryAdvice));
  if (bearable >= wanted) return;

  uint64_t lowered_hz = 0;
  for (PlannedEvent& planned : events_) {
    if (!planned.has_default_rate) continue;
    constexpr uint64_t kLowestHz = 50;
    lowered_hz =
        std::min(planned.rate_hz, std::max(planned.rate_hz * bearable / wanted, kLowestHz));
    planned.rate_hz = lowered_hz;
  }
  if (lowered_hz == 0) return;
  notify(requested_ring_bytes() != 0 ? fmt::format("Sampling at {} Hz, to suit buffers of {} KiB",
                                                   lowered_hz, ring_bytes / kKiB)
                                     : fmt::format("{}, so the rate is lowered to {} Hz. {}", cause,
                                                   lowered_hz, kLockedMemoryAdvice));
}

void SamplingPlan::add_common_fields(perf_event_attr& attr) const {
  attr.sample_type |= PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_TID;
  time_by_record_clock(attr);
  attr.inherit = settings_.scope != Scope::system;
}

perf_event_attr SamplingPlan::sampling_attr(const PlannedEvent& planned,
                                            const Encoding& encoding) const {
  perf_event_attr attr = encoding.attr;
  attr.sample_type = PERF_SAMPLE_IP | PERF_SAMPLE_CPU;
  add_common_fields(attr);
  attr.disabled = 1;
  attr.enable_on_exec = settings_.starts_sampling();
  if (settings_.cpu_wide) {
    attr.inherit = attr.enable_on_exec = 0;
    attr.exclude_idle = attr.type == PERF_TYPE_SOFTWARE;  // some PMUs refuse it
  }
  attr.context_switch = planned.is_wall_clock();
  if (planned.is_wall_clock()) attr.exclude_idle = 1;
  attr.freq = planned.varies_period();
  attr.sample_period = attr.freq ? planned.rate_hz : planned.period();
  if (planned.is_detuned) attr.sample_period = (attr.freq ? retuned : detuned)(attr.sample_period);
  // With a fixed period this field makes the kernel sample a software event every time it occurs.
  if (attr.freq) attr.sample_type |= PERF_SAMPLE_PERIOD;
  if (settings_.unwind != UnwindMethod::none) {
    add_stack_fields(attr);
  } else if (settings_.probes && machine_) {
    // Only where the thread entered the kernel tells a probe's time from a system call's.
    attr.sample_type |= PERF_SAMPLE_REGS_USER;
    attr.sample_regs_user = perf_register_mask(*machine_);
  }
  return attr;
}

void SamplingPlan::add_stack_fields(perf_event_attr& attr) const {
  const bool dwarf = settings_.unwind == UnwindMethod::dwarf;
  // Only the chain tells at which instruction a precise event's registers were taken.
  const bool wants_user_chain = !dwarf || settings_.frame_chain || attr.precise_ip != 0;
  if (wants_user_chain || !attr.exclude_kernel) {
    attr.sample_type |= PERF_SAMPLE_CALLCHAIN;
    attr.sample_max_stack = static_cast<uint16_t>(call_chain_limit_);
    attr.exclude_callchain_kernel = attr.exclude_kernel;  // or recent kernels refuse a user
    attr.exclude_callchain_user = !wants_user_chain;
  }
  if (dwarf) {
    attr.sample_type |= PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER;
    attr.sample_regs_user = perf_register_mask(*machine_);
    attr.sample_stack_user = stack_copy_bytes_;
  }
}

perf_event_attr SamplingPlan::tracking_attr() const {
  perf_event_attr attr = dummy_event();
  attr.sample_type = PERF_SAMPLE_CPU;
  add_common_fields(attr);
  attr.disabled = attr.enable_on_exec = settings_.scope == Scope::command;
  attr.read_format = PERF_FORMAT_TOTAL_TIME_ENABLED;
  // Not build_id: its flag leaks into the records of other profilers that watch the same task.
  attr.mmap = attr.mmap2 = attr.comm = attr.comm_exec = attr.task = 1;
  return attr;
}

uint64_t lockable_bytes(const PerfPolicy& policy, size_t cpus) {
  rlimit limit{};
  getrlimit(RLIMIT_MEMLOCK, &limit);
  if (policy.may_lock_memory || policy.paranoid < 0 || limit.rlim_cur == RLIM_INFINITY) {
    return UINT64_MAX;
  }
  return cpus * policy.locked_bytes_per_cpu + limit.rlim_cur;
}

}  // namespace op
