#pragma once

#include <absl/container/flat_hash_map.h>
#include <linux/perf_event.h>

#include <atomic>
#include <memory>
#include <mutex>

#include "daemon/sources/record_clock.h"

namespace op {

// The latest context switches of one thread, in a page that the kernel writes over and over.
// Nothing empties it, and any thread may look at it.
class SwitchLog {
 public:
  struct State {
    uint64_t position = 0;    // moves with each switch; 0 if there has been none
    bool is_stopped = false;  // the last was off a CPU; the rest are about that
    bool was_preempted = false;
    uint64_t started_ns = 0;  // when that turn began, or the log if that is later
    uint64_t stopped_ns = 0;
  };

  // Null if the thread has gone, or no more memory may be locked.
  static std::unique_ptr<SwitchLog> open(int32_t tid, const RecordClock& clock);
  SwitchLog(const SwitchLog&) = delete;
  SwitchLog& operator=(const SwitchLog&) = delete;
  ~SwitchLog();

  State state() const;
  uint64_t position() const { return __atomic_load_n(&control_->data_head, __ATOMIC_ACQUIRE); }

  std::atomic<uint64_t> last_use_ns;

 private:
  SwitchLog(perf_event_mmap_page* control, uint64_t opened_ns)
      : last_use_ns(opened_ns), control_(control), opened_ns_(opened_ns) {}

  perf_event_mmap_page* control_;
  uint64_t opened_ns_;
};

// The logs of the threads that are being sampled, for any thread.
class SwitchLogs {
 public:
  explicit SwitchLogs(const RecordClock& clock) : clock_(clock) {}

  std::shared_ptr<SwitchLog> find(int32_t tid);
  std::shared_ptr<SwitchLog> open(int32_t tid);
  void close(int32_t tid);
  // Closes those that have not been of use for a while: sooner, if some could not be opened.
  void sweep();

 private:
  const RecordClock& clock_;
  std::atomic<bool> is_full_ = false;
  std::mutex mutex_;
  absl::flat_hash_map<int32_t, std::shared_ptr<SwitchLog>> logs_;
};

}  // namespace op
