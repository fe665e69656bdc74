#pragma once

#include <absl/container/flat_hash_set.h>

#include <deque>
#include <thread>

#include "daemon/sources/kernel/cpu_channel.h"
#include "daemon/sources/kernel/still/still_reader.h"

namespace op {

// A thread that lives on one CPU, and that each sample there wakes. The scheduler then preempts the
// sampled thread before its next instruction, so its frames can be read as they were. The program
// gets no signal and no interrupted system call: it only waits for its CPU for some microseconds.
class Watcher {
 public:
  // It writes to `bell`, an eventfd, when the collecting thread has something to do.
  Watcher(CpuChannel& channel, StillReader& reader, int bell);
  ~Watcher();

  // What it read for that sample, or null. Samples must be asked for in order.
  std::shared_ptr<const InterpretedStack> take(int32_t tid, uint64_t time_ns);

 private:
  struct Catch {
    int32_t tid = 0;
    uint64_t time_ns = 0;
    std::shared_ptr<const InterpretedStack> stack;
  };

  void watch();
  void look_at_new_samples(uint64_t waiting_since_ns);
  void keep(const SampledMoment& moment);
  void ring_bell() const;

  CpuChannel& channel_;
  StillReader& reader_;
  const int bell_;
  std::atomic<bool> is_stopping_ = false;

  // The watching thread's own.
  bool is_real_time_ = false;
  uint64_t position_ = 0;
  uint64_t rung_at_tail_ = UINT64_MAX;
  uint64_t rung_for_stranger_ns_ = 0;
  absl::flat_hash_set<int32_t> strangers_;

  std::mutex mutex_;
  std::deque<Catch> catches_;
  size_t kept_frames_ = 0;
  std::thread thread_;
};

}  // namespace op
