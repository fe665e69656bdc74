#pragma once

#include "wire.h"

namespace op::heap {

// Room for one record in a lane, which is the calling thread's until send(). It waits for room
// only while the recorder shows signs of life.
class Draft {
 public:
  // The last part of each lane is for records without a stack: a lost sample only makes an
  // estimate too small, but a lost free makes a block look unfreed.
  explicit Draft(uint32_t most_bytes);

  explicit operator bool() const { return lane_ != nullptr; }
  char* body() const { return place_ + sizeof(RecordHead); }
  // Fills in who sends it, and when.
  void send(RecordHead head);

 private:
  bool find_room(uint64_t bytes, bool in_any_lane);

  Lane* lane_ = nullptr;
  char* place_ = nullptr;
  uint64_t position_ = 0;
};

// Sends a record that is only a head.
void tell(RecordKind kind, const void* address, uint64_t size = 0, uint16_t flags = 0);

}  // namespace op::heap
