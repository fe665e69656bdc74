#include "daemon/sources/kernel/still/switch_log.h"

#include <sys/mman.h>

#include <cstring>
#include <ctime>
#include <vector>

#include "daemon/sources/perf_events.h"
#include "libop/base/clock.h"
#include "libop/perf/event_open.h"
#include "libop/perf/ring_buffer.h"

namespace op {

std::unique_ptr<SwitchLog> SwitchLog::open(int32_t tid, const RecordClock& clock) {
  perf_event_attr attr = dummy_event();
  attr.disabled = 0;
  attr.context_switch = 1;
  time_by_record_clock(attr);
  // The mapping keeps the event. Since we cannot write to it, the kernel never waits for room.
  const UniqueFd event = open_event(attr, tid, kAnyCpu);
  if (!event) return nullptr;
  void* memory = mmap(nullptr, 2 * page_bytes(), PROT_READ, MAP_SHARED, event.get(), 0);
  if (memory == MAP_FAILED) return nullptr;
  return std::unique_ptr<SwitchLog>(
      new SwitchLog(static_cast<perf_event_mmap_page*>(memory), clock.now_ns()));
}

SwitchLog::~SwitchLog() {
  munmap(control_, 2 * page_bytes());
}

SwitchLog::State SwitchLog::state() const {
  struct Switch {
    perf_event_header header;
    uint64_t time_ns;
  };
  const auto ending_at = [&](uint64_t position) {
    Switch record{};
    const char* data = reinterpret_cast<const char*>(control_) + page_bytes();
    std::memcpy(&record, data + (position - sizeof(record)) % page_bytes(), sizeof(record));
    return record;
  };
  const uint64_t head = position();
  if (head == 0 || head % sizeof(Switch) != 0) return {.position = head};
  const Switch last = ending_at(head);
  return {
      .position = head,
      .is_stopped = last.header.type == PERF_RECORD_SWITCH &&
                    (last.header.misc & PERF_RECORD_MISC_SWITCH_OUT) != 0,
      .was_preempted = (last.header.misc & PERF_RECORD_MISC_SWITCH_OUT_PREEMPT) != 0,
      .started_ns = head > sizeof(Switch) ? ending_at(head - sizeof(Switch)).time_ns : opened_ns_,
      .stopped_ns = last.time_ns};
}

std::shared_ptr<SwitchLog> SwitchLogs::find(int32_t tid) {
  const std::lock_guard lock(mutex_);
  const auto found = logs_.find(tid);
  return found != logs_.end() ? found->second : nullptr;
}

std::shared_ptr<SwitchLog> SwitchLogs::open(int32_t tid) {
  constexpr size_t kMostLogs = 4096;
  if (is_full_) return nullptr;
  std::shared_ptr<SwitchLog> log = SwitchLog::open(tid, clock_);
  if (!log) {
    is_full_ = errno != ESRCH;
    return nullptr;
  }
  const std::lock_guard lock(mutex_);
  is_full_ = logs_.size() >= kMostLogs;
  return logs_.try_emplace(tid, log).first->second;
}

void SwitchLogs::close(int32_t tid) {
  std::shared_ptr<SwitchLog> closed;  // outlasts the lock
  const std::lock_guard lock(mutex_);
  if (auto found = logs_.extract(tid)) closed = std::move(found.mapped());
}

void SwitchLogs::sweep() {
  const uint64_t idle_ns = is_full_ ? 200 * kMillisecondNs : 10 * kSecondNs;
  const uint64_t now_ns = clock_.now_ns();
  std::vector<int32_t> idle;
  {
    const std::lock_guard lock(mutex_);
    for (const auto& [tid, log] : logs_) {
      if (log->last_use_ns + idle_ns < now_ns) idle.push_back(tid);
    }
  }
  for (const int32_t tid : idle) close(tid);
  is_full_ = false;
}

}  // namespace op
