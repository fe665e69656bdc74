#include "libop/session/chunk_joiner.h"

#include <utility>

namespace op {

void ChunkJoiner::add(Profile chunk) {
  forget_other_axes(chunk);
  if (++chunks_ == 1) {
    first_ = std::move(chunk);
    return;
  }
  if (chunks_ == 2) join(std::exchange(first_, {}));
  join(chunk);
}

Profile ChunkJoiner::finish() && {
  if (chunks_ == 1) return std::move(first_);
  Profile joined = std::move(builder_).finish();
  if (!plan_.keeps(dimension::kTime)) joined.counts = std::move(totals_);
  return joined;
}

void ChunkJoiner::forget_other_axes(Profile& chunk) const {
  for (Context& context : chunk.contexts) {
    if (plan_.dimensions) keep_only(*plan_.dimensions, context);
  }
  if (plan_.keeps(dimension::kTime)) return;
  for (Count& count : chunk.counts) count.begin_ns = count.span_ns = 0;
}

void ChunkJoiner::join(const Profile& chunk) {
  builder_.add(chunk);
  if (plan_.keeps(dimension::kTime)) return;
  for (const Count& count : builder_.take_counts()) {
    const auto [row, is_new] =
        rows_of_totals_.try_emplace({count.metric, count.context, count.stack}, totals_.size());
    if (is_new) {
      totals_.push_back(count);
    } else {
      totals_[row->second].samples += count.samples;
      totals_[row->second].weight += count.weight;
    }
  }
}

}  // namespace op
