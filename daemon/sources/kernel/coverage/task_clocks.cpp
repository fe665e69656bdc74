#include "daemon/sources/kernel/coverage/task_clocks.h"

#include <algorithm>
#include <bit>
#include <cerrno>
#include <iterator>
#include <utility>

#include "daemon/sources/perf_events.h"
#include "libop/perf/event_open.h"
#include "libop/perf/tasks.h"
#include "libop/session/metrics/waiting.h"

namespace op {
namespace {

// Each thread that runs when we attach takes a ring for each CPU. Past this many, it takes none.
constexpr size_t kMostRings = 2048;

size_t ring_bytes_among(size_t rings) {
  constexpr size_t kAllRingsBytes = 2 << 20;
  constexpr size_t kLargestRingBytes = 64 << 10;
  const size_t share = std::bit_floor(kAllRingsBytes / std::max<size_t>(rings, 1));
  return std::max(std::min(share, kLargestRingBytes), page_bytes());
}

// Swaps make a switch far cheaper. WallClock stops them itself, for the threads that need it.
bool allows_swaps(const RecorderSettings& settings) {
  return settings.events.size() == 1 && settings.events[0].name == kWallClockEvent;
}

perf_event_attr task_clock_attr(const RecorderSettings& settings) {
  perf_event_attr attr = dummy_event();
  attr.config = PERF_COUNT_SW_TASK_CLOCK;
  attr.inherit = 1;
  attr.enable_on_exec = settings.starts_sampling();
  attr.sample_type = PERF_SAMPLE_TID;
  time_by_record_clock(attr);
  return attr;
}

}  // namespace

// Switching between related tasks, the kernel swaps their events instead of stopping them, so the
// period that a parent has begun dies with its child. An inherited event with PERF_SAMPLE_READ
// turns that off. Before Linux 6.12 only an event that is not inherited does, for `task` alone.
void TaskClocks::open(const std::vector<pid_t>& threads, const std::vector<int>& cpus) {
  size_t ring_bytes = cpus.empty() ? 0 : ring_bytes_among(threads.size() * cpus.size());
  for (const pid_t task : threads) {
    while (ring_bytes >= page_bytes() && !open_with_rings(task, cpus, ring_bytes)) ring_bytes /= 2;
    if (ring_bytes < page_bytes()) {
      if (UniqueFd counter = open_counter(task, kAnyCpu)) counters_.push_back(std::move(counter));
    }
    if (can_stop_swaps_) continue;
    if (UniqueFd pin = pin_events_of(task)) pins_.push_back(std::move(pin));
  }
}

// A record is written from whichever CPU the task ends on, and a ring is safe for one CPU at a
// time. The kernel makes only the writers of one counter take turns, so each has its own ring.
// False, with nothing opened, if there is no room for those.
bool TaskClocks::open_with_rings(pid_t task, const std::vector<int>& cpus, size_t ring_bytes) {
  if (!ends_.empty() && ends_.size() + cpus.size() > kMostRings) return false;
  std::vector<std::unique_ptr<Ends>> ends;
  std::vector<UniqueFd> counters;
  for (const int cpu : cpus) {
    UniqueFd counter = open_counter(task, cpu);
    if (!counter) return errno == ESRCH;  // a thread that has gone needs nothing
    std::unique_ptr<RingBuffer> ring = RingBuffer::create(cpu, ring_bytes, ring_bytes / 2);
    if (!ring || !is_affordable(ring->fd())) return false;
    ring->attach(counter.get());
    counters.push_back(std::move(counter));
    ends.push_back(
        std::make_unique<Ends>(cpu, std::move(ring), task_clock_attr(settings_), allowance_));
  }
  std::ranges::move(ends, std::back_inserter(ends_));
  std::ranges::move(counters, std::back_inserter(counters_));
  return true;
}

UniqueFd TaskClocks::open_counter(pid_t task, int cpu) {
  perf_event_attr attr = task_clock_attr(settings_);
  attr.inherit_stat = cpu != kAnyCpu;
  if (can_stop_swaps_ && !settings_.cpu_wide && !allows_swaps(settings_))
    attr.sample_type |= PERF_SAMPLE_READ;
  UniqueFd counter = open_event(attr, task, cpu);
  if (!counter && errno == EINVAL && std::exchange(can_stop_swaps_, false)) {
    return open_counter(task, cpu);
  }
  if (counter && !is_affordable(counter.get())) {
    counter.reset();
    errno = EMFILE;
  }
  return counter;
}

void TaskClocks::set_counting(bool on) {
  for (const UniqueFd& counter : counters_) (on ? enable_event : disable_event)(counter.get());
}

uint64_t TaskClocks::total_ns() const {
  uint64_t total = 0;
  for (const UniqueFd& counter : counters_) total += read_count(counter).value_or(0);
  return total;
}

void TaskClocks::refresh(std::vector<RecordQueue*>& queues) {
  for (const auto& ends : ends_) {
    ends->queue.refresh();
    queues.push_back(&ends->queue);
  }
}

void TaskClocks::rescue() {
  for (const auto& ends : ends_) ends->queue.rescue();
}

void TaskClocks::add_descriptors(std::vector<pollfd>& descriptors) const {
  for (const auto& ends : ends_) descriptors.push_back({ends->ring->fd(), POLLIN, 0});
}

std::optional<TaskTime> TaskClocks::decode(size_t queue, std::string_view record) const {
  ByteReader reader(record);
  if (reader.read<perf_event_header>().type != PERF_RECORD_READ) return std::nullopt;
  TaskTime time;
  time.pid = reader.read<int32_t>();
  time.tid = reader.read<int32_t>();
  time.cpu_ns = reader.u64();
  time.cpu = ends_.at(queue)->cpu;
  return reader.ok() ? std::optional(time) : std::nullopt;
}

}  // namespace op
