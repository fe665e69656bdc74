#pragma once

#include <optional>

#include "daemon/collect/record_queue.h"
#include "daemon/collect/sample.h"
#include "daemon/sources/heap/history.h"
#include "libop/agent/heap/wire.h"

namespace op::heap {

// A record whose numbers have been copied and checked. A mapping's size is whole pages.
struct Record {
  RecordHead head;
  Capture capture;
  std::string_view stack;

  bool has_capture() const {
    return head.kind >= RecordKind::block && head.kind <= RecordKind::moved_mapping;
  }
  Allocator allocator() const {
    const bool is_block = head.kind == RecordKind::block || head.kind == RecordKind::free;
    return is_block ? Allocator::malloc : Allocator::mmap;
  }
  Sample sample() const;  // which points into this
};

// Nothing if it is malformed.
std::optional<Record> decode(const TimedRecord& timed);

}  // namespace op::heap
