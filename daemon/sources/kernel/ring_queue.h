#pragma once

#include <atomic>
#include <deque>
#include <mutex>
#include <string>

#include "daemon/collect/record_queue.h"
#include "libop/perf/record_decoder.h"
#include "libop/perf/ring_buffer.h"

namespace op {

// The memory that all the rings of one source may take for rescued records.
struct RescueAllowance {
  std::atomic<int64_t> bytes_left = int64_t{128} << 20;
};

// A ring's records, in order. A large one is lent in place, since copying every stack would cost
// more than unwinding it. Another thread may move them all to memory at any time, the lent one too:
// the borrower then finds it recalled, and asks front() again for the copy.
class RingQueue final : public RecordQueue {
 public:
  // `decoder` is that of any event in the ring.
  RingQueue(RingReader& reader, const RecordDecoder& decoder, RescueAllowance& allowance)
      : reader_(reader), decoder_(decoder), allowance_(allowance) {}

  // Takes note of what has been written so far. True if the ring has been full, with no record
  // since then to tell what was lost.
  bool refresh();
  std::optional<TimedRecord> front() override;
  void pop() override;
  // Set once the last front() may be written over.
  const std::atomic<bool>& recalled() const { return recalled_; }
  // Whether more waits than half the ring would hold.
  bool is_behind();

  // False if there has always been room for a small record, so that only large ones can be lost.
  bool may_have_filled() const { return may_have_filled_; }

  // For any thread. Empties a ring that is over half full, as far as the allowance goes.
  void rescue();

 private:
  void look();

  std::mutex mutex_;  // never held while a record is being charged
  RingReader& reader_;
  const RecordDecoder decoder_;
  RescueAllowance& allowance_;
  std::deque<std::string> rescued_;  // older than what is in the ring
  uint64_t rescued_bytes_ = 0;
  std::string copy_;  // of the front, if it is not lent
  std::atomic<bool> recalled_ = false;
  bool was_full_ = false;
  uint64_t looked_bytes_ = 0;  // that were unread at the last look
  std::atomic<bool> may_have_filled_ = false;
};

// A ring of process records. The kernel tells of a loss only when a later record fits, by when
// samples may have been charged to stale mappings. This marks where the loss began instead, with a
// record of no bytes that has the time of the last one before it. Its records are never recalled.
class TrackingQueue final : public RecordQueue {
 public:
  TrackingQueue(RingReader& reader, const RecordDecoder& decoder, RescueAllowance& allowance)
      : records_(reader, decoder, allowance) {}

  void refresh() { ends_in_gap_ = records_.refresh(); }
  std::optional<TimedRecord> front() override;
  void pop() override;
  void rescue() { records_.rescue(); }

 private:
  RingQueue records_;
  uint64_t last_ns_ = 0;
  std::optional<uint64_t> front_ns_;  // unless the front is a gap at the end
  bool ends_in_gap_ = false;          // the ring was full when it was last looked at
  bool gave_gap_ = false;             // and no record has followed it yet
};

}  // namespace op
