#include "daemon/sources/kernel/task_clocks.h"

#include "libop/perf/event_open.h"
#include "libop/perf/tasks.h"

namespace op {
namespace {

// Each thread that runs when we attach takes a counter for each CPU. Past this many, it takes one.
constexpr size_t kMostCounters = 8192;

// Binaries need descriptors more than the clocks do.
bool is_affordable(int fd) {
  return fd >= 0 && static_cast<size_t>(fd) < descriptor_limit() / 2;
}

perf_event_attr task_clock_attr(const RecorderSettings& settings) {
  perf_event_attr attr = dummy_event();
  attr.config = PERF_COUNT_SW_TASK_CLOCK;
  attr.inherit = 1;
  attr.enable_on_exec = settings.starts_sampling();
  attr.sample_type = PERF_SAMPLE_TID | PERF_SAMPLE_TIME;
  attr.sample_id_all = 1;
  attr.use_clockid = 1;
  attr.clockid = CLOCK_MONOTONIC;
  return attr;
}

}  // namespace

// These records are written from whichever CPU the task ends on, which could tear a sample, so they
// have rings of their own.
void TaskClocks::tell_of_ends(const std::vector<int>& cpus) {
  for (size_t bytes = std::max<size_t>(64 << 10, page_bytes()); bytes >= page_bytes(); bytes /= 4) {
    for (const int cpu : cpus) {
      std::unique_ptr<RingBuffer> ring = RingBuffer::create(cpu, bytes, bytes / 2);
      if (!ring || !is_affordable(ring->fd())) break;
      ends_.push_back(
          std::make_unique<Ends>(cpu, std::move(ring), task_clock_attr(settings_), allowance_));
    }
    if (ends_.size() == cpus.size()) return;
    ends_.clear();
  }
}

// Switching between related tasks, the kernel swaps their events instead of stopping them, so the
// period that a parent has begun dies with its child. An inherited event with PERF_SAMPLE_READ
// turns that off. Before Linux 6.12 only an event that is not inherited does, for `task` alone.
void TaskClocks::open(pid_t task) {
  if (ends_.empty() || counters_.size() >= kMostCounters) {
    open_counter(task, nullptr);
  } else {
    for (const auto& ends : ends_) open_counter(task, ends.get());
  }
  if (can_stop_swaps_) return;
  UniqueFd pin = open_event(dummy_event(), task, kAnyCpu);
  if (is_affordable(pin.get())) pins_.push_back(std::move(pin));
}

void TaskClocks::open_counter(pid_t task, const Ends* ends) {
  perf_event_attr attr = task_clock_attr(settings_);
  attr.inherit_stat = ends != nullptr;
  if (can_stop_swaps_ && !settings_.cpu_wide) attr.sample_type |= PERF_SAMPLE_READ;
  UniqueFd counter = open_event(attr, task, ends != nullptr ? ends->cpu : kAnyCpu);
  if (!counter && errno == EINVAL && std::exchange(can_stop_swaps_, false)) {
    return open_counter(task, ends);
  }
  if (!is_affordable(counter.get())) return;
  if (ends != nullptr) ends->ring->attach(counter.get());
  counters_.push_back(std::move(counter));
}

void TaskClocks::set_counting(bool on) {
  for (const UniqueFd& counter : counters_) (on ? enable_event : disable_event)(counter.get());
}

uint64_t TaskClocks::total_ns() const {
  uint64_t total = 0;
  for (const UniqueFd& counter : counters_) {
    uint64_t value = 0;
    if (read(counter.get(), &value, sizeof(value)) == sizeof(value)) total += value;
  }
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
