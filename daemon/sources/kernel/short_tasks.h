#pragma once

#include <absl/container/flat_hash_map.h>

#include <cstdint>
#include <utility>

namespace op {

// A thread starts a whole period from its first sample on each CPU, and the periods that it has
// begun die with it. This adds up those ends, and deals them out again as whole samples.
class ShortTasks {
 public:
  struct Settings {
    uint64_t tick_ns = 0;    // between the kernel's samples
    uint64_t sample_ns = 0;  // that one dealt sample stands for
    bool kernel_is_denied = false;
  };

  explicit ShortTasks(Settings settings) : settings_(settings) {}

  void note_tick(int32_t tid, int32_t cpu);
  // Gives the number of samples to charge to that thread as unsampled.
  uint64_t note_end(int32_t tid, int32_t cpu, uint64_t cpu_ns);
  // The same for the first thread of a command that has ended, whose end no record tells of.
  uint64_t note_last_end(uint64_t total_ns);

  uint64_t missed_ns() const { return missed_ns_; }

 private:
  bool has_many() const;
  uint64_t deal(uint64_t cpu_ns, uint64_t ticks);

  Settings settings_;
  absl::flat_hash_map<std::pair<int32_t, int32_t>, uint64_t> ticks_;  // by thread and CPU
  uint64_t missed_ns_ = 0;
  uint64_t kernel_ns_ = 0;
  uint64_t ended_ns_ = 0;
  uint64_t dealt_ = 0;
};

}  // namespace op
