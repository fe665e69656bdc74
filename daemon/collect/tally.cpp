#include "daemon/collect/tally.h"

namespace op {

StackId Tally::stack(const std::vector<FrameId>& frames, StackId root, int32_t cpu) {
  if (frames.size() == 1 && root == kStackRoot) {
    if (frames[0] >= stacks_of_one_frame_.size()) {
      stacks_of_one_frame_.resize(frames[0] + 1, kStackRoot);
    }
    StackId& id = stacks_of_one_frame_[frames[0]];
    if (id == kStackRoot) {
      id = stacks_.size();
      stacks_.push_back({root, frames[0]});
    }
    return id;
  }
  auto& path = last_paths_[static_cast<uint32_t>(cpu) % last_paths_.size()];
  if (path.size() < frames.size()) path.resize(frames.size(), {{}, kStackRoot});
  StackId parent = root;
  for (size_t depth = 0; depth < frames.size(); ++depth) {
    const Stack wanted{parent, frames[frames.size() - 1 - depth]};
    auto& [last, last_id] = path[depth];
    if (last != wanted || last_id == kStackRoot) {
      last = wanted;
      last_id = stack_index_.find_or_add(stacks_, wanted);
    }
    parent = last_id;
  }
  return parent;
}

void Tally::add(const Count& count, uint64_t bucket_ns) {
  if (count.begin_ns >= open_until_ns_) {
    open_rows_.erase(open_rows_.begin(), open_rows_.end());  // unlike clear(), keeps the memory
    open_until_ns_ = count.begin_ns - count.begin_ns % bucket_ns + bucket_ns;
  }
  if (count.span_ns > bucket_ns) return counts_.push_back(count);
  const auto [found, is_new] = open_rows_.try_emplace(
      RowKey{count.metric, count.stack, count.context, count.begin_ns}, counts_.size());
  if (is_new) {
    // Pages cost nothing until they are used, and growing would touch twice as many.
    constexpr size_t kUsualRows = 1 << 16;
    if (counts_.empty()) counts_.reserve(kUsualRows);
    counts_.push_back(count);
    return;
  }
  counts_[found->second].samples += count.samples;
  counts_[found->second].weight += count.weight;
}

void Tally::finish_batch(Profile& profile) {
  profile.stacks = std::exchange(stacks_, {});
  profile.counts = std::exchange(counts_, {});
  stack_index_.clear();
  stacks_of_one_frame_.clear();
  open_rows_.clear();
  open_until_ns_ = 0;
  for (auto& path : last_paths_) path.clear();
}

}  // namespace op
