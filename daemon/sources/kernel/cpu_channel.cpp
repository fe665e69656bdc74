#include "daemon/sources/kernel/cpu_channel.h"

#include <fcntl.h>

#include <cerrno>

#include "daemon/sources/growth.h"
#include "daemon/sources/perf_events.h"

namespace op {
namespace {

// What read() gives of an event; 0 for what was not asked for.
struct EventReading {
  uint64_t value = 0;
  uint64_t enabled_ns = 0;
  uint64_t running_ns = 0;
  uint64_t lost = 0;
};

EventReading read_event(const UniqueFd& event) {
  EventReading reading;
  return read(event.get(), &reading, sizeof(reading)) > 0 ? reading : EventReading();
}

// Unlike a ring's wake-up mark, this can be set at any time, and inherited events follow it.
void signal_each_sample(const UniqueFd& event, pid_t thread) {
  const f_owner_ex owner{F_OWNER_TID, thread};
  const bool is_on = thread != 0 && fcntl(event.get(), F_SETOWN_EX, &owner) == 0;
  fcntl(event.get(), F_SETFL, is_on ? O_ASYNC : 0);
}

RecordDecoder any_sample_decoder(const SamplingPlan& plan) {
  if (plan.events().empty()) return RecordDecoder(plan.tracking_attr());
  const PlannedEvent& first = plan.events().front();
  return RecordDecoder(plan.sampling_attr(first, first.event.encodings.at(0)));
}

}  // namespace

std::unique_ptr<CpuChannel> CpuChannel::create(int cpu, RingSizes sizes, const SamplingPlan& plan,
                                               RescueAllowance& allowance) {
  auto samples = RingBuffer::create(cpu, sizes.samples, plan.wakeup_bytes(sizes.samples));
  auto tracking = RingBuffer::create(cpu, sizes.tracking, sizes.tracking / 4);
  if (!samples || !tracking) return nullptr;
  return std::unique_ptr<CpuChannel>(
      new CpuChannel(cpu, std::move(tracking), std::move(samples), plan, allowance));
}

CpuChannel::CpuChannel(int cpu, std::unique_ptr<RingBuffer> tracking,
                       std::unique_ptr<RingBuffer> samples, const SamplingPlan& plan,
                       RescueAllowance& allowance)
    : cpu_(cpu),
      tracking_ring_(std::move(tracking)),
      sample_ring_(std::move(samples)),
      tracking_(tracking_ring_->reader(), RecordDecoder(plan.tracking_attr()), allowance),
      samples_(sample_ring_->reader(), any_sample_decoder(plan), allowance) {}

bool CpuChannel::track(pid_t task, const SamplingPlan& plan) {
  UniqueFd tracker = open_into(*tracking_ring_, plan.tracking_attr(), task, "process tracking");
  if (!tracker) return false;
  trackers_.push_back(std::move(tracker));
  checked_ns_ = monotonic_ns();
  enabled_ns_ = 0;
  return true;
}

bool CpuChannel::sample(pid_t task, const SamplingPlan& plan, EventIds& ids) {
  for (MetricId index = 0; index < plan.events().size(); ++index) {
    const PlannedEvent& planned = plan.events()[index];
    for (const Encoding& encoding : planned.event.encodings) {
      if (!encoding.covers(cpu_)) continue;
      perf_event_attr attr = plan.sampling_attr(planned, encoding);
      attr.read_format =
          PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING | PERF_FORMAT_LOST;
      UniqueFd sampler = open_into(*sample_ring_, attr, task, planned.event.name);
      if (!sampler) return false;
      ids[id_of_event(sampler, "an event")] = index;
      const std::lock_guard lock(signal_mutex_);
      if (signalled_thread_ != 0) signal_each_sample(sampler, signalled_thread_);
      samplers_.push_back({std::move(sampler), index});
    }
  }
  return true;
}

UniqueFd CpuChannel::open_into(const RingBuffer& ring, perf_event_attr attr, pid_t task,
                               std::string_view name) {
  UniqueFd event = open_event(attr, task, cpu_);
  if (!event && errno == EINVAL && (attr.read_format & PERF_FORMAT_LOST) != 0) {
    attr.read_format &= ~uint64_t{PERF_FORMAT_LOST};  // before Linux 6.0
    event = open_event(attr, task, cpu_);
  }
  if (!event && errno == ESRCH) return event;
  if (!event) fail_open(name, attr, task);
  ring.attach(event.get());
  return event;
}

void CpuChannel::signal_samples(pid_t thread) {
  const std::lock_guard lock(signal_mutex_);
  signalled_thread_ = thread;
  for (const OpenEvent& sampler : samplers_) signal_each_sample(sampler.fd, thread);
}

void CpuChannel::close_events() {
  const std::lock_guard lock(signal_mutex_);
  samplers_.clear();
  trackers_.clear();
  lost_in_records_ = lost_given_ = 0;
}

void CpuChannel::set_sampling(bool on) {
  for (const OpenEvent& sampler : samplers_) (on ? enable_event : disable_event)(sampler.fd.get());
}

bool CpuChannel::has_stopped() {
  if (trackers_.empty()) return true;
  const uint64_t elapsed_ns = monotonic_ns() - checked_ns_;
  const uint64_t enabled_ns = read_event(trackers_.front()).enabled_ns;
  // The kernel's clock for this may be as coarse as its tick, and drifts a little from ours.
  const uint64_t slack_ns = 10 * kMillisecondNs + elapsed_ns / 100;
  const bool stopped = enabled_ns - enabled_ns_ + slack_ns < elapsed_ns;
  checked_ns_ = monotonic_ns();
  enabled_ns_ = enabled_ns;
  return stopped;
}

uint64_t CpuChannel::newly_lost(const LostRecord& record) {
  if (!record.ring_overflow) return record.count;
  lost_in_records_ += record.count;
  return take_growth(lost_given_, lost_in_records_);
}

uint64_t CpuChannel::newly_lost() {
  uint64_t total = 0;
  for (const OpenEvent& sampler : samplers_) total += read_event(sampler.fd).lost;
  return take_growth(lost_given_, total);
}

void CpuChannel::add_times(std::vector<EventTimes>& by_event) const {
  for (const OpenEvent& sampler : samplers_) {
    const EventReading reading = read_event(sampler.fd);
    by_event[sampler.event].enabled_ns += reading.enabled_ns;
    by_event[sampler.event].running_ns += reading.running_ns;
  }
}

void CpuChannel::note_throttling(const TimedRecord& record) {
  // Throttling ends at the next tick. If the news comes later, the task was not running.
  constexpr uint64_t kLongestTickNs = 10 * kMillisecondNs;
  const uint32_t type = ByteReader(record.bytes).read<perf_event_header>().type;
  if (type == PERF_RECORD_THROTTLE) throttled_since_ns_ = record.time_ns;
  if (type != PERF_RECORD_UNTHROTTLE || !throttled_since_ns_) return;
  throttled_ns_ += std::min(record.time_ns - *throttled_since_ns_, kLongestTickNs);
  throttled_since_ns_.reset();
}

}  // namespace op
