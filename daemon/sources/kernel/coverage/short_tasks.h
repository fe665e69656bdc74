#pragma once

#include <absl/container/flat_hash_map.h>

#include <cstdint>
#include <map>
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

  // Whoever is to be charged for a thread's time once the recording is over.
  using Owner = size_t;

  explicit ShortTasks(Settings settings) : settings_(settings) {}

  void note_tick(int32_t tid, int32_t cpu);
  // Gives the number of samples to charge to that thread as unsampled.
  uint64_t note_end(int32_t tid, int32_t cpu, uint64_t cpu_ns, Owner owner);
  // For the threads that were there from the start, whose ends no record tells of. `total_ns` is
  // that of all threads.
  void note_last_end(uint64_t total_ns, Owner owner);
  // If short tasks were many, gives each owner's samples for the kernel time that was denied, and
  // for `exits_ns`, which no event saw and `total_ns` includes. It is for the end of a recording,
  // so that the order of the work makes no difference.
  std::map<Owner, uint64_t> finish(uint64_t total_ns, uint64_t exits_ns);

  uint64_t missed_ns() const { return missed_ns_; }
  uint64_t kernel_ns() const { return kernel_ns_; }  // that finish() has dealt

 private:
  struct Held {
    uint64_t kernel_ns = 0;
    uint64_t short_ends = 0;
  };

  // True if the thread was a short one.
  bool add_rest(uint64_t cpu_ns, uint64_t ticks, Owner owner);
  uint64_t newly_due();

  Settings settings_;
  absl::flat_hash_map<std::pair<int32_t, int32_t>, uint64_t> ticks_;  // by thread and CPU
  std::map<Owner, Held> held_;
  uint64_t short_ends_ = 0;
  uint64_t missed_ns_ = 0;
  uint64_t kernel_ns_ = 0;
  uint64_t ended_ns_ = 0;
  uint64_t dealt_ = 0;
};

}  // namespace op
