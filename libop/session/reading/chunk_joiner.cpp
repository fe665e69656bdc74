#include "libop/session/reading/chunk_joiner.h"

#include <algorithm>
#include <utility>

#include "libop/base/clock.h"
#include "libop/session/reading/interpreter_frames.h"

namespace op {
namespace {

// Widest first. Each leaves a timeline enough buckets to be worth drawing.
std::vector<uint64_t> bucket_widths_for(const SessionInfo& info, std::optional<Interval> period) {
  constexpr uint64_t kFewestBuckets = 50;
  uint64_t length_ns = 0;
  for (const RunInfo& run : info.runs) length_ns += run.end_ns - std::min(run.start_ns, run.end_ns);
  if (period) length_ns = std::min(length_ns, period->end_ns - period->begin_ns);
  std::vector<uint64_t> widths_ns;
  for (const uint64_t tenths : {864000, 36000, 6000, 600, 100, 10, 1}) {
    const uint64_t width_ns = tenths * (kSecondNs / 10);
    if (width_ns <= length_ns / kFewestBuckets) widths_ns.push_back(width_ns);
  }
  return widths_ns;
}

void drop_callers(Profile& chunk) {
  for (Stack& stack : chunk.stacks) stack.parent = kStackRoot;
}

}  // namespace

ChunkJoiner::ChunkJoiner(const SessionInfo& info, ReadPlan plan)
    : plan_(std::move(plan)), kept_(plan_.dimensions) {
  for (const Metric& metric : info.metrics) wanted_metrics_.push_back(plan_.wants(metric));
  if (kept_ && plan_.most_counts != 0) {
    using namespace dimension;
    for (const Dimension& each : info.declared) spare_dimensions_.push_back(each.tag);
    spare_dimensions_.insert(spare_dimensions_.end(), {kProcess, kTime, kRun, kThread, kCpu});
    std::erase_if(spare_dimensions_, [&](const std::string& tag) { return plan_.keeps(tag); });
    kept_->insert(spare_dimensions_.begin(), spare_dimensions_.end());
    if (!plan_.keeps(kTime)) wider_buckets_ns_ = bucket_widths_for(info, plan_.period);
  }
  keeps_time_ = !kept_ || kept_->contains(dimension::kTime);
}

void ChunkJoiner::add(Profile& chunk) {
  if (plan_.metrics || plan_.period) {
    std::erase_if(chunk.counts, [&](const Count& count) {
      return !wanted_metrics_[count.metric] ||
             (plan_.period && !plan_.period->touches(count.bucket()));
    });
  }
  if (!plan_.interpreter_frames) hide_interpreter_frames(chunk);
  if (!plan_.callers) {
    drop_callers(chunk);
    // Whether a name on the command line is an image's must not depend on the view.
    for (const Image& image : chunk.images) builder_.image(image);
  }
  if (!kept_) return builder_.add(chunk);

  for (Context& context : chunk.contexts) keep_only(*kept_, context);
  builder_.adopt(chunk);
  for (const Count& count : chunk.counts) add_to_totals(count);
  if (plan_.most_counts != 0) stay_within_limit();
}

void ChunkJoiner::number_frames_as_in(const Profile& chunk) {
  std::vector<ImageId> images;
  for (const Image& image : chunk.images) images.push_back(builder_.image(image));
  for (Frame frame : chunk.frames) {
    frame.image = images[frame.image];
    builder_.frame(frame);
  }
}

Profile ChunkJoiner::finish() && {
  Profile joined = std::move(builder_).finish();
  if (kept_) joined.counts = totals_.take();
  return joined;
}

void ChunkJoiner::add_to_totals(Count count) {
  if (!keeps_time_) {
    count.begin_ns = count.span_ns = 0;
  } else {
    count.widen_bucket(coarsening_.bucket_ns);
  }
  totals_.add(count);
}

bool ChunkJoiner::give_up_some_detail() {
  if (!wider_buckets_ns_.empty()) {
    coarsening_.bucket_ns = wider_buckets_ns_.back();
    wider_buckets_ns_.pop_back();
    return true;
  }
  if (spare_dimensions_.empty()) return false;
  kept_->erase(spare_dimensions_.back());
  coarsening_.merged.insert(spare_dimensions_.back());
  spare_dimensions_.pop_back();
  keeps_time_ = kept_->contains(dimension::kTime);
  return true;
}

void ChunkJoiner::stay_within_limit() {
  while (totals_.size() > plan_.most_counts && give_up_some_detail()) {
    std::vector<ContextId> coarser;
    for (Context context : std::vector(builder_.profile().contexts)) {
      keep_only(*kept_, context);
      coarser.push_back(builder_.context(context));
    }
    for (Count count : totals_.take()) {
      count.context = coarser[count.context];
      add_to_totals(count);
    }
  }
}

}  // namespace op
