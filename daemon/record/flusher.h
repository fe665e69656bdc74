#pragma once

#include <condition_variable>
#include <functional>
#include <mutex>
#include <optional>
#include <string>
#include <thread>

#include "daemon/collect/batch.h"
#include "daemon/record/system/kernel_namer.h"
#include "libop/session/writing/profile_sink.h"

namespace op {

// A batch of this many rows is flushed early; past the second, the disk is not keeping up.
inline constexpr size_t kFlushRows = 200'000;
inline constexpr size_t kMaxRows = 2'000'000;

// Takes batches to the sink on its own thread, one at a time, so that a slow disk never keeps the
// rings waiting. Its functions are for the collecting thread.
class Flusher {
 public:
  struct Job {
    Batch batch;
    std::vector<std::shared_ptr<Binary>> binaries;  // those that may need a copy kept
    ProfileSink* sink = nullptr;
    uint64_t sink_number = 0;
  };
  struct Outcome {
    Ledger ledger;      // of every job so far
    std::string error;  // of the last
  };

  explicit Flusher(std::function<void(Batch&)> edit_batch);
  ~Flusher();

  // Only while it is idle.
  void start(Job job);
  // True if it is idle by then.
  bool wait(uint64_t timeout_ns);
  Outcome outcome() const;
  // Forgets the losses that no flush has been able to record. Only while it is idle.
  void forget_unwritten() { unwritten_ = {}; }

 private:
  void work();
  std::string write(Job& job);
  void keep_binaries(Job& job);

  // The flushing thread's.
  const std::function<void(Batch&)> edit_batch_;
  KernelNamer kernel_namer_;
  Ledger unwritten_;

  mutable std::mutex mutex_;
  std::condition_variable changed_;
  std::optional<Job> job_;
  bool stopping_ = false;
  Outcome outcome_;

  std::thread thread_;
};

}  // namespace op
