#include "libpp/report/shaping/shaping.h"

#include <algorithm>

#include "libop/base/clock.h"
#include "libop/session/metrics/heap_metrics.h"
#include "libop/session/metrics/waiting.h"
#include "libpp/report/symbol_patterns.h"
#include "libpp/report/waiting/activity.h"
#include "libpp/report/waiting/idle_pools.h"
#include "libpp/report/waiting/state_frames.h"
#include "libpp/select/classes.h"

namespace op {
namespace {

// How the stacks of one kind of metric are shaped.
struct MetricShape {
  // Whether tables charge a count to its first caller outside the runtime. Null: they all are.
  bool (*goes_to_caller)(const Context& context) = nullptr;
  std::vector<const char*> dimensions;  // that shaping reads

  bool charges_caller(const Profile& profile, const Count& count) const {
    return goes_to_caller == nullptr || goes_to_caller(profile.contexts[count.context]);
  }
};

const MetricShape* shape_of(const Metric& metric) {
  using namespace dimension;
  static const MetricShape of_waits{
      .goes_to_caller = [](const Context& each) { return !activity_of(each).is_running(); },
      .dimensions = {kRun, kProcess, kThread, kState, kWait, kLock, kLockKind, kHolder}};
  // The recorder has taken the allocators' own frames off.
  static const MetricShape of_heap{.dimensions = {heap::kAllocator}};
  if (heap::is_heap_metric(metric)) return &of_heap;
  return is_wall_clock(metric) ? &of_waits : nullptr;
}

}  // namespace

void widen_plan_for_shaping(const Selection& selection, ReadPlan& plan) {
  for (const Metric& metric : selection.info.metrics) {
    const MetricShape* shape = shape_of(metric);
    if (shape == nullptr || !plan.wants(metric)) continue;
    plan.callers = true;
    if (!plan.dimensions) continue;
    plan.dimensions->insert(shape->dimensions.begin(), shape->dimensions.end());
  }
}

StackId charged_stack(const Selection& selection, const Count& count, OwnCallers& callers) {
  const MetricShape* shape = shape_of(selection.info.metrics[count.metric]);
  const bool moves = shape != nullptr && shape->charges_caller(selection.profile, count);
  return moves ? callers.own_end(count.stack) : count.stack;
}

StackShaper::StackShaper(Selection& selection, const ProfileRequest& request, Ending ending)
    : selection_(selection), request_(request), ending_(ending) {
  if (ending == Ending::as_recorded || ending == Ending::examined || !has_wall_clock(selection))
    return;
  state_image_ = selection.profile.images.size();
  for (const char* path : {kStateImage, kIdleImage}) {
    selection.profile.images.push_back({.kind = ImageKind::unknown, .path = path});
  }
}

void StackShaper::shape(Symbolizer& symbolizer) {
  if (ending_ == Ending::as_recorded) return;
  std::vector<std::string> named = request_.include_symbols;
  named.insert(named.end(), request_.exclude_symbols.begin(), request_.exclude_symbols.end());
  callers_.emplace(selection_.profile, symbolizer, std::move(named));
  if (!state_image_) return end_stacks();

  // A long wait is one row, but is known at least as well as if each 10 ms of it had been sampled.
  for (Count& count : selection_.profile.counts) {
    if (!is_wall_clock(selection_, count)) continue;
    count.samples = std::max(count.samples, count.weight / (10 * kMillisecondNs));
  }
  std::vector<IdlePool> pools;
  if (folds_idle_threads(selection_, request_)) {
    OwnCallers plain_callers(selection_.profile, symbolizer);
    pools = find_idle_pools(selection_, plain_callers);
  }
  end_stacks();
  if (ending_ != Ending::own_caller) add_state_frames(selection_, *state_image_);
  folded_threads_ = fold_idle_pools(selection_, pools, *state_image_ + 1);
  if (ending_ == Ending::coloured_state) {
    selection_.apart.insert({dimension::kState, dimension::kWait, dimension::kLockKind});
  }
  assign_classes(selection_);
}

std::optional<size_t> StackShaper::charged_level(FrameId frame) {
  return charged_frames_.contains(frame) ? callers_->own_level(frame) : std::nullopt;
}

void StackShaper::end_stacks() {
  Profile& profile = selection_.profile;
  Symbolizer& symbolizer = callers_->symbolizer();
  std::vector<const MetricShape*> shapes;
  for (const Metric& metric : selection_.info.metrics) shapes.push_back(shape_of(metric));
  if (std::ranges::count(shapes, nullptr) == std::ssize(shapes)) return;

  const std::vector<std::string>& excluded = request_.exclude_symbols;
  if (ending_ != Ending::own_caller && excluded.empty()) return;
  for (Count& count : profile.counts) {
    const MetricShape* shape = shapes[count.metric];
    if (shape == nullptr || !shape->charges_caller(profile, count)) continue;

    const StackId end = callers_->own_end(count.stack);
    const FrameId frame = profile.stacks[end].frame;
    // -e leaves out the same counts in every view.
    if (!excluded.empty() && names_function(excluded, symbolizer.function(frame))) {
      count.samples = 0;
    } else if (ending_ == Ending::own_caller) {
      count.stack = end;
      charged_frames_.insert(frame);
    }
  }
  if (state_image_) return;  // idle pools know their counts by index, and folding drops these
  std::erase_if(profile.counts, [](const Count& count) { return count.samples == 0; });
}

}  // namespace op
