#pragma once

#include <cstdint>

namespace op {

// The clock that times the kernel's records: CLOCK_MONOTONIC as it is outside any time namespace.
class RecordClock {
 public:
  RecordClock();

  uint64_t now_ns() const;
  // What to add to a record's time to get the time since the Unix epoch. It changes when the
  // machine sleeps or its clock is set.
  int64_t epoch_offset_ns() const;
  // What to take off CLOCK_MONOTONIC as this process and its children read it.
  uint64_t namespace_offset_ns() const { return static_cast<uint64_t>(namespace_offset_ns_); }

 private:
  int64_t namespace_offset_ns_ = 0;
};

}  // namespace op
