#include "daemon/sources/kernel/ring_queue.h"

#include <cstring>
#include <utility>

namespace op {
namespace {

uint32_t type_of(std::string_view record) {
  return ByteReader(record).read<perf_event_header>().type;
}

bool tells_of_loss(const TimedRecord& record) {
  return type_of(record.bytes) == PERF_RECORD_LOST;
}

// Most of a stack sample is room that the stack did not need. Its last three parts are the size of
// the room, the room, and how much of it is used.
std::string without_spare_room(std::string_view bytes, const RecordDecoder& decoder) {
  constexpr size_t kWordBytes = sizeof(uint64_t);
  const Record record = decoder.decode(bytes);
  const auto* sample = std::get_if<SampleRecord>(&record.body);
  if (sample == nullptr || sample->stack.empty()) return std::string(bytes);
  const size_t start = sample->stack.data() - bytes.data();
  const uint64_t room = (sample->stack.size() / kWordBytes + 1) * kWordBytes;  // so it is not full
  if (start + room + kWordBytes >= bytes.size()) return std::string(bytes);

  std::string shorter(bytes.substr(0, start + room + kWordBytes));
  bytes.copy(&shorter[start + room], kWordBytes, bytes.size() - kWordBytes);
  std::memcpy(&shorter[start - kWordBytes], &room, kWordBytes);
  const auto size = static_cast<uint16_t>(shorter.size());
  std::memcpy(&shorter[offsetof(perf_event_header, size)], &size, sizeof(size));
  return shorter;
}

}  // namespace

void RingQueue::look() {
  // With more room than this, the next record of usual size fits, and brings the news of any loss.
  constexpr uint64_t kRecordBytes = 512;
  const uint64_t known_bytes = reader_.unread_bytes();
  reader_.refresh();
  // At worst, all that was written since the last look came before any room was given back.
  const uint64_t most_bytes = looked_bytes_ + reader_.unread_bytes() - known_bytes;
  if (most_bytes + kRecordBytes > reader_.capacity()) may_have_filled_ = true;
  looked_bytes_ = reader_.unread_bytes();
  if (reader_.unread_bytes() != known_bytes) was_full_ = false;
  was_full_ |= reader_.capacity() - reader_.unread_bytes() < kRecordBytes;
}

bool RingQueue::refresh() {
  const std::lock_guard lock(mutex_);
  look();
  return std::exchange(was_full_, false);
}

std::optional<TimedRecord> RingQueue::front() {
  constexpr size_t kLargestCopyBytes = 1024;
  const std::lock_guard lock(mutex_);
  recalled_.store(false, std::memory_order_relaxed);
  std::string_view bytes = rescued_.empty() ? reader_.front(copy_) : rescued_.front();
  if (bytes.empty()) return std::nullopt;
  const bool is_in_ring = rescued_.empty() && bytes.data() != copy_.data();
  if (is_in_ring && (bytes.size() <= kLargestCopyBytes || type_of(bytes) != PERF_RECORD_SAMPLE)) {
    bytes = copy_.assign(bytes);
  }
  return TimedRecord{decoder_.time_of(bytes), bytes};
}

void RingQueue::pop() {
  const std::lock_guard lock(mutex_);
  if (rescued_.empty()) return reader_.pop();
  rescued_bytes_ -= rescued_.front().size();
  allowance_.bytes_left += std::ssize(rescued_.front());
  rescued_.pop_front();
}

bool RingQueue::is_behind() {
  const std::lock_guard lock(mutex_);
  look();
  return rescued_bytes_ + reader_.unread_bytes() > reader_.capacity() / 2;
}

void RingQueue::rescue() {
  const std::lock_guard lock(mutex_);
  look();
  if (reader_.unread_bytes() <= reader_.capacity() / 2) return;
  if (rescued_.empty()) recalled_ = true;
  std::string joined;
  for (; allowance_.bytes_left > 0; reader_.pop()) {
    const std::string_view bytes = reader_.front(joined);
    if (bytes.empty()) break;
    const std::string& kept = rescued_.emplace_back(without_spare_room(bytes, decoder_));
    rescued_bytes_ += kept.size();
    allowance_.bytes_left -= std::ssize(kept);
  }
}

std::optional<TimedRecord> TrackingQueue::front() {
  std::optional<TimedRecord> record = records_.front();
  if (record && tells_of_loss(*record) && gave_gap_) {
    gave_gap_ = false;
    records_.pop();
    record = records_.front();
  }
  front_ns_ = record ? std::optional(record->time_ns) : std::nullopt;
  const bool is_gap = record ? tells_of_loss(*record) : ends_in_gap_;
  return is_gap ? TimedRecord{last_ns_, {}} : record;
}

void TrackingQueue::pop() {
  gave_gap_ = !front_ns_;
  if (!front_ns_) {
    ends_in_gap_ = false;
    return;
  }
  last_ns_ = *front_ns_;
  records_.pop();
}

}  // namespace op
