#pragma once

#include <absl/container/flat_hash_map.h>

#include <algorithm>
#include <memory>
#include <vector>

#include "daemon/collect/sample.h"

namespace op {

// Where a thread was seen, and what it waited for there.
struct Sight {
  KeptStack stack;
  std::vector<Label> labels;  // for the time that it was blocked, by ascending tag
  int32_t holder = 0;         // if not 0, the one label that can change during a sleep

  bool operator==(const Sight&) const = default;
};

// A reading of a sleeper. It counts only if the switch records show that the thread slept from
// its beginning to its end.
struct Look {
  uint64_t begin_ns = 0;
  uint64_t end_ns = 0;
  Sight sight;
};

// Null stands for time whose stack is not known.
using SharedSight = std::shared_ptr<const Sight>;

enum class ThreadState : uint8_t { running, runnable, blocked };

// One or more whole time buckets, on the records' clock.
struct TimeSlot {
  uint64_t begin_ns = 0;
  uint64_t span_ns = 0;

  bool operator==(const TimeSlot&) const = default;
  template <typename Hash>
  friend Hash AbslHashValue(Hash hash, const TimeSlot& slot) {
    return Hash::combine(std::move(hash), slot.begin_ns, slot.span_ns);
  }
};

// The session's time buckets. They are aligned in the time since the Unix epoch.
struct BucketGrid {
  uint64_t bucket_ns = 1;
  uint64_t epoch_offset_ns = 0;

  // Calls `take(slot, ns)` for the first bucket of a period, for all those that it fills as one
  // slot, and for its last. So a wait costs three rows at most, however long it is.
  template <typename Take>
  void cut(uint64_t begin_ns, uint64_t end_ns, Take&& take) const {
    while (begin_ns < end_ns) {
      const uint64_t inside_ns = (begin_ns + epoch_offset_ns) % bucket_ns;
      const uint64_t buckets = inside_ns == 0 ? (end_ns - begin_ns) / bucket_ns : 1;
      const TimeSlot slot{begin_ns - inside_ns, std::max<uint64_t>(buckets, 1) * bucket_ns};
      const uint64_t until_ns = std::min(end_ns, slot.begin_ns + slot.span_ns);
      take(slot, until_ns - begin_ns);
      begin_ns = until_ns;
    }
  }
};

// The time of one thread whose place has been decided, in nanoseconds.
struct TimeSheetRow {
  SharedSight sight;
  ThreadState state = ThreadState::running;
  TimeSlot slot;

  bool operator==(const TimeSheetRow&) const = default;
  template <typename Hash>
  friend Hash AbslHashValue(Hash hash, const TimeSheetRow& row) {
    return Hash::combine(std::move(hash), row.sight.get(), row.state, row.slot);
  }
};
using TimeSheet = absl::flat_hash_map<TimeSheetRow, uint64_t>;

}  // namespace op
