#pragma once

#include <cstdint>
#include <functional>
#include <limits>
#include <optional>
#include <span>
#include <string_view>
#include <vector>

namespace op {

struct TimedRecord {
  uint64_t time_ns = 0;
  std::string_view bytes;
};

// A queue of undecoded records that are already in time order, such as one CPU's ring.
class RecordQueue {
 public:
  virtual ~RecordQueue() = default;

  // The oldest record, in place; it is valid until pop().
  virtual std::optional<TimedRecord> front() = 0;
  virtual void pop() = 0;
};

inline constexpr uint64_t kEndOfTime = std::numeric_limits<uint64_t>::max();

// Hands over every record up to `horizon_ns`, oldest first, with the index of its queue. Of two
// with the same time, the one from the earlier queue goes first. The horizon must be a time that
// every queue has been read past; later records stay where they are.
void merge_by_time(std::span<RecordQueue* const> queues, uint64_t horizon_ns,
                   const std::function<void(size_t queue, const TimedRecord&)>& consume);

// A queue for records that are in memory in any order, as in a perf.data file. It does not own
// their bytes. Records with the same time keep the order in which they were added.
class SortingQueue final : public RecordQueue {
 public:
  void add(const TimedRecord& record);

  std::optional<TimedRecord> front() override;
  void pop() override { ++next_; }

 private:
  std::vector<TimedRecord> records_;
  size_t next_ = 0;
  bool sorted_ = true;
};

}  // namespace op
