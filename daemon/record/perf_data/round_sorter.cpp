#include "daemon/record/perf_data/round_sorter.h"

#include <algorithm>
#include <array>
#include <utility>

namespace op {
namespace {

constexpr size_t kSorterBlockBytes = size_t{128} << 10;  // twice the largest record

}  // namespace

RoundSorter::RoundSorter(Consume consume, size_t limit_bytes)
    : consume_(std::move(consume)),
      max_blocks_(std::max<size_t>(limit_bytes / kSorterBlockBytes, 2)) {}

void RoundSorter::add(const TimedRecord& record) {
  // Else the list of tiny records would outgrow the blocks, which are all that the limit counts.
  const size_t room = std::max(record.bytes.size(), sizeof(TimedRecord));
  if (blocks_.empty() || blocks_.back().bytes.size() + room > kSorterBlockBytes) {
    start_block();
  }
  Block& block = blocks_.back();
  const size_t start = block.bytes.size();
  block.bytes.append(record.bytes).resize(start + room);
  block.newest_ns = std::max(block.newest_ns, record.time_ns);
  newest_ns_ = std::max(newest_ns_, record.time_ns);
  if (record.time_ns != 0 && record.time_ns < forced_ns_) ++late_records_;
  waiting_.add({record.time_ns, std::string_view(block.bytes).substr(start, record.bytes.size())});
}

void RoundSorter::start_block() {
  if (blocks_.size() >= max_blocks_) {
    std::vector<uint64_t> times;
    for (const Block& block : blocks_) times.push_back(block.newest_ns);
    std::sort(times.begin(), times.end());
    forced_ns_ = times[times.size() / 2];
    release(forced_ns_);
  }
  if (spare_blocks_.empty()) spare_blocks_.emplace_back().bytes.reserve(kSorterBlockBytes);
  blocks_.splice(blocks_.end(), spare_blocks_, spare_blocks_.begin());
  blocks_.back().bytes.clear();
  blocks_.back().newest_ns = 0;
}

void RoundSorter::finish_round() {
  release(std::exchange(last_round_ns_, newest_ns_));
}

void RoundSorter::release(uint64_t horizon_ns) {
  const std::array<RecordQueue*, 1> sources = {&waiting_};
  merge_by_time(sources, horizon_ns,
                [this](size_t, const TimedRecord& record) { consume_(record); });
  for (auto block = blocks_.begin(); block != blocks_.end();) {
    const auto current = block++;
    if (current->newest_ns <= horizon_ns)
      spare_blocks_.splice(spare_blocks_.end(), blocks_, current);
  }
}

}  // namespace op
