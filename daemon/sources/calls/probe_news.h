#pragma once

#include <deque>
#include <memory>
#include <mutex>
#include <string>

#include "daemon/collect/record_queue.h"
#include "daemon/sources/calls/probe_group.h"
#include "daemon/sources/record_clock.h"

namespace op {

// What happens to probes, on its way to the collecting thread. It is merged by time with their
// records: a group is told of before it counts, and its removal after it has stopped.
class ProbeNews final : public RecordQueue {
 public:
  struct Item {
    std::shared_ptr<ProbeGroup> placed;  // one of the four
    std::shared_ptr<ProbeGroup> removed;
    std::shared_ptr<ProbeGroup> retracted;  // whose last hit, at `site`, is going to come again
    uint32_t site = 0;
    std::string notice;
    uint64_t time_ns = 0;
  };

  explicit ProbeNews(const RecordClock& clock) : clock_(clock) {}

  // For any thread.
  void post(Item item) {
    const std::lock_guard lock(mutex_);
    item.time_ns = clock_.now_ns();
    posted_.push_back(std::move(item));
  }

  void refresh() {
    const std::lock_guard lock(mutex_);
    for (Item& item : std::exchange(posted_, {})) taken_.push_back(std::move(item));
  }
  const Item& item() const { return taken_.front(); }
  std::optional<TimedRecord> front() override {
    return taken_.empty() ? std::nullopt : std::optional(TimedRecord{item().time_ns, {}});
  }
  void pop() override { taken_.pop_front(); }

 private:
  const RecordClock& clock_;
  std::mutex mutex_;
  std::vector<Item> posted_;
  std::deque<Item> taken_;
};

}  // namespace op
