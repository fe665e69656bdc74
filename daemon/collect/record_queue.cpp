#include "daemon/collect/record_queue.h"

#include <algorithm>
#include <queue>
#include <tuple>

namespace op {
namespace {

struct Waiting {
  TimedRecord record;
  size_t queue = 0;

  bool operator>(const Waiting& other) const {
    return std::tie(record.time_ns, queue) > std::tie(other.record.time_ns, other.queue);
  }
};

}  // namespace

void merge_by_time(std::span<RecordQueue* const> queues, uint64_t horizon_ns,
                   const std::function<void(size_t queue, const TimedRecord&)>& consume) {
  std::priority_queue<Waiting, std::vector<Waiting>, std::greater<>> fronts;
  const auto offer = [&](size_t queue) {
    const auto record = queues[queue]->front();
    if (record && record->time_ns <= horizon_ns) fronts.push({*record, queue});
  };
  for (size_t queue = 0; queue < queues.size(); ++queue) offer(queue);
  while (!fronts.empty()) {
    const Waiting oldest = fronts.top();
    fronts.pop();
    consume(oldest.queue, oldest.record);
    queues[oldest.queue]->pop();
    offer(oldest.queue);
  }
}

void SortingQueue::add(const TimedRecord& record) {
  records_.erase(records_.begin(), records_.begin() + static_cast<ptrdiff_t>(next_));
  next_ = 0;
  sorted_ = sorted_ && (records_.empty() || records_.back().time_ns <= record.time_ns);
  records_.push_back(record);
}

std::optional<TimedRecord> SortingQueue::front() {
  if (!sorted_) {
    std::stable_sort(records_.begin(), records_.end(),
                     [](const auto& a, const auto& b) { return a.time_ns < b.time_ns; });
    sorted_ = true;
  }
  if (next_ == records_.size()) return std::nullopt;
  return records_[next_];
}

}  // namespace op
