#pragma once

#include <absl/container/flat_hash_map.h>

#include <utility>
#include <vector>

#include "daemon/sources/wall/sight.h"

namespace op {

// The CPU time that led up to a sleep.
struct Rhythm {
  uint64_t last_run_ns = 0;     // since the sleep before it
  uint64_t earlier_run_ns = 0;  // between the two before it
};

// What the switch records tell of a sleep. Sleeps at one place in a program tend to be alike.
//
// Length alone misleads: a look takes a CPU from whoever would end the sleep, so those that were
// seen are longer than their like. What came before is not disturbed, and tells the steps of a loop
// apart.
struct SleepShape {
  int8_t length = 0;       // in quarter octaves
  int8_t last_run = 0;     // in half octaves
  int8_t earlier_run = 0;  // in octaves

  static SleepShape of(uint64_t blocked_ns, Rhythm rhythm);

  bool operator==(const SleepShape&) const = default;
  template <typename Hash>
  friend Hash AbslHashValue(Hash hash, const SleepShape& shape) {
    return Hash::combine(std::move(hash), shape.length, shape.last_run, shape.earlier_run);
  }
};

// Shares the time of one thread's sleeps that no look met among its sleeps of the same shape that
// one did. The chance of being met depends on a sleep's length and on much else, but hardly
// differs within a shape, so short and long sleeps both get their due.
class MissedSleeps {
 public:
  void note_seen(SleepShape shape, const SharedSight& sight);
  void add(SleepShape shape, ThreadState state, TimeSlot slot, uint64_t ns) {
    waiting_[{shape, state, slot}] += ns;
  }

  // Time with no likely place waits for the next call, or if `is_last` gets a null sight.
  void share_out(TimeSheet& sheet, bool is_last);

 private:
  // Those of the latest round that had any.
  struct Witnesses {
    std::vector<std::pair<SharedSight, uint32_t>> sights;  // each with its number of sleeps
    uint32_t sleeps = 0;
    uint64_t round = 0;
    uint64_t sleeps_ever = 0;
  };

  const Witnesses* most_like(SleepShape shape) const;
  void forget_oldest();

  absl::flat_hash_map<SleepShape, Witnesses> seen_;
  absl::flat_hash_map<std::tuple<SleepShape, ThreadState, TimeSlot>, uint64_t> waiting_;
  uint64_t round_ = 1;
};

}  // namespace op
