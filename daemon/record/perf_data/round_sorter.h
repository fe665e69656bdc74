#pragma once

#include <cstdint>
#include <functional>
#include <list>
#include <string>

#include "daemon/collect/record_queue.h"

namespace op {

// Puts a perf.data's records in time order. perf copies one ring after another and marks the end
// of each round, so nothing older than the newest record of the round before last is still to come.
class RoundSorter {
 public:
  using Consume = std::function<void(const TimedRecord&)>;
  static constexpr size_t kDefaultLimitBytes = size_t{256} << 20;

  // Past `limit_bytes` of waiting records, the older half goes out whatever may follow.
  explicit RoundSorter(Consume consume, size_t limit_bytes = kDefaultLimitBytes);

  // Copies the bytes.
  void add(const TimedRecord& record);
  void finish_round();
  void finish() { release(kEndOfTime); }

  // Records that came after the limit had sent later ones out.
  uint64_t late_records() const { return late_records_; }

 private:
  struct Block {
    std::string bytes;  // never grows past its first capacity
    uint64_t newest_ns = 0;
  };

  void start_block();
  void release(uint64_t horizon_ns);

  Consume consume_;
  size_t max_blocks_;
  SortingQueue waiting_;
  std::list<Block> blocks_;
  std::list<Block> spare_blocks_;
  uint64_t newest_ns_ = 0;
  uint64_t last_round_ns_ = 0;
  uint64_t forced_ns_ = 0;
  uint64_t late_records_ = 0;
};

}  // namespace op
