#include "daemon/sources/heap/lane_queue.h"

#include <cstring>
#include <utility>

namespace op::heap {

void LaneQueue::refresh(const std::function<Times()>& clock) {
  head_ = lane_.head.load(std::memory_order_acquire);
  times_ = clock();
  if (head_ - tail_ > kLaneBytes) {
    ++faults_;
    tail_ = retimed_head_ = head_;
  }
  if (lane_.tail.load() != tail_) give_room();
}

std::optional<TimedRecord> LaneQueue::front() {
  if (tail_ != head_) {
    const char* place = &lane_.data[tail_ % kLaneBytes];
    std::memcpy(&front_, place, sizeof(front_));
    if (front_.bytes >= sizeof(front_) && front_.bytes <= kMostRecordBytes &&
        front_.bytes <= head_ - tail_) {
      uint64_t time_ns = front_.time_ns - times_.offset_ns;
      if (time_ns < times_.first_ns || time_ns > times_.now_ns) {
        if (tail_ >= retimed_head_) {
          retimed_head_ = head_;
          retimed_ns_ = times_.now_ns;
        }
        time_ns = retimed_ns_;
      }
      return TimedRecord{time_ns, {place, front_.bytes}};
    }
    ++faults_;
    tail_ = head_;
  }
  if (told_tail_ != tail_) give_room();
  return std::nullopt;
}

// Each telling takes a cache line from the writer, and may wake it.
void LaneQueue::pop() {
  tail_ += front_.bytes;
  if ((front_.flags & kHeld) != 0 || tail_ - told_tail_ >= kLaneBytes / 4) give_room();
}

void LaneQueue::give_room() {
  lane_.tail.store(told_tail_ = tail_);
  on_room_();
}

uint64_t LaneQueue::take_faults() {
  return std::exchange(faults_, 0);
}

}  // namespace op::heap
