#pragma once

#include <functional>

#include "daemon/collect/record_queue.h"
#include "libop/agent/heap/wire.h"

namespace op::heap {

// The records of one lane, in place. Programs can write anything there at any time, so whatever
// the queue relies on is kept outside it, and a record's bytes may change while they are lent.
class LaneQueue final : public RecordQueue {
 public:
  // `on_room` is called after the writers have been given room.
  LaneQueue(Lane& lane, std::function<void()> on_room)
      : lane_(lane), on_room_(std::move(on_room)) {}

  // Takes note of what has been written. `clock` gives a range that holds every true time, and is
  // asked afterwards. `offset_ns` is taken off each record's time.
  struct Times {
    uint64_t first_ns = 0;
    uint64_t now_ns = 0;
    uint64_t offset_ns = 0;
  };
  void refresh(const std::function<Times()>& clock);
  std::optional<TimedRecord> front() override;
  void pop() override;

  // How often the lane has held nonsense since the last call. All that was in it was skipped.
  uint64_t take_faults();

 private:
  void give_room();

  Lane& lane_;
  std::function<void()> on_room_;
  Times times_;
  uint64_t head_ = 0;
  uint64_t tail_ = 0;
  uint64_t told_tail_ = 0;
  RecordHead front_;
  // Records up to here whose times cannot be true get the time at which they were first seen.
  uint64_t retimed_head_ = 0;
  uint64_t retimed_ns_ = 0;
  uint64_t faults_ = 0;
};

}  // namespace op::heap
