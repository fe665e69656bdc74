#include "libpp/select/sample_filter.h"

#include <absl/container/flat_hash_set.h>

#include <algorithm>
#include <cmath>
#include <limits>

#include "libop/session/metrics/heap_metrics.h"
#include "libop/session/metrics/waiting.h"
#include "libpp/select/globs.h"
#include "libpp/select/image_patterns.h"
#include "libpp/select/task_names.h"

namespace op {
namespace {

std::vector<bool> match_task_names(const Selection& selection, const Specification& specification) {
  const Specification::Patterns& threads = specification.thread_names;
  const std::vector<Context>& contexts = selection.profile.contexts;
  std::vector<bool> matches(contexts.size(), true);
  if (threads.empty() && specification.commands.empty()) return matches;
  const ProcessCommands commands(selection.info, selection.profile);
  for (size_t id = 0; id < contexts.size(); ++id) {
    const Context& context = contexts[id];
    const Image& application = selection.profile.images[context.application];
    matches[id] =
        (threads.empty() || fits_any_pattern(threads, context.thread_name)) &&
        (specification.commands.empty() ||
         names_command(specification.commands, commands.of(context.run, context.pid, application)));
  }
  return matches;
}

std::vector<bool> match_contexts(const Selection& selection, const Specification& specification) {
  const std::vector<Context>& contexts = selection.profile.contexts;
  std::vector<bool> matches = match_task_names(selection, specification);
  for (const auto& [tag, values] : specification.values) {
    const Dimension& dimension = *find_dimension(selection.dimensions, tag);
    const absl::flat_hash_set<DimensionValue> listed(values.begin(), values.end());
    const auto fits_a_glob = [&patterns = values](const DimensionValue& value) {
      const std::string text = Dimension().show(value);  // without a unit
      return value.index() != 0 && std::ranges::any_of(patterns, [&](const DimensionValue& glob) {
               return fits_pattern(std::get<std::string>(glob), text);
             });
    };
    for (size_t id = 0; id < contexts.size(); ++id) {
      const DimensionValue value = dimension.value_in(contexts[id]);
      if (!listed.contains(value) && (dimension.field != nullptr || !fits_a_glob(value))) {
        matches[id] = false;
      }
    }
  }
  return matches;
}

}  // namespace

bool selects_metric(const Specification& specification, const Metric& metric) {
  const auto allows = [](const Specification::Numbers& numbers, uint64_t number) {
    return numbers.empty() || std::ranges::count(numbers, static_cast<int64_t>(number)) != 0;
  };
  return (specification.events.empty()
              ? !heap::is_on_request(metric)
              : fits_any_pattern(specification.events, metric.name, LetterCase::ignored)) &&
         allows(specification.counts, metric.count) &&
         allows(specification.unit_masks, metric.unit_mask);
}

Interval recorded_interval(const Selection& selection) {
  Extent extent;
  for (const Count& count : selection.profile.counts) extent.add({count.bucket(), count.bucket()});
  return recorded_interval(selection.info, extent);
}

Interval recorded_interval(const SessionInfo& info, const Extent& extent) {
  constexpr uint64_t kNever = std::numeric_limits<uint64_t>::max();
  const Interval first = extent.first;
  const Interval last = extent.last;
  if (last.end_ns == 0) return {};
  Interval runs{kNever, 0};
  for (const RunInfo& run : info.runs) {
    if (run.start_ns != 0) runs.begin_ns = std::min(runs.begin_ns, run.start_ns);
    runs.end_ns = std::max(runs.end_ns, run.end_ns);
  }
  // Runs know their ends more exactly than buckets do.
  const uint64_t begin_ns = runs.begin_ns < first.end_ns ? runs.begin_ns : first.begin_ns;
  const bool ended_in_last_bucket = runs.end_ns > std::max(last.begin_ns, begin_ns);
  return {begin_ns, ended_in_last_bucket ? std::min(runs.end_ns, last.end_ns) : last.end_ns};
}

SampleFilter::SampleFilter(const Selection& selection, const Specification& specification,
                           const SelectOptions& options)
    : selection_(selection),
      options_(options),
      contexts_(match_contexts(selection, specification)) {
  for (const Metric& metric : selection.info.metrics) {
    metrics_.push_back(selects_metric(specification, metric));
  }
  const auto image_set = [&](const Specification::Patterns& patterns) {
    return patterns.empty() ? ImageSet() : match_images(selection.profile.images, patterns);
  };
  any_images_ = image_set(specification.any_images);
  applications_ = image_set(specification.applications);
  excluded_applications_ = image_set(specification.excluded_applications);
  libraries_ = image_set(specification.libraries);
  excluded_libraries_ = image_set(specification.excluded_libraries);
  if (!specification.time) return;

  session_ = selection.extent ? recorded_interval(selection.info, *selection.extent)
                              : recorded_interval(selection);
  time_ = place_in_session(*specification.time, session_);
  const std::vector<Count>& counts = selection.profile.counts;
  any_overlap_counts_ = std::none_of(counts.begin(), counts.end(),
                                     [&](const Count& count) { return keeps_time(count); });
}

bool SampleFilter::keeps(const Count& count) const {
  return metrics_[count.metric] && contexts_[count.context] &&
         keeps_images(count.context, selection_.leaf_image(count)) && keeps_time(count);
}

bool SampleFilter::keeps(const Arc& arc) const {
  const std::vector<Frame>& frames = selection_.profile.frames;
  const bool caller = keeps_images(arc.context, frames[arc.caller].image);
  const bool callee = keeps_images(arc.context, frames[arc.callee].image);
  return metrics_[arc.metric] && contexts_[arc.context] && !time_ &&
         (options_.exclude_dependent ? caller && callee : caller || callee);
}

void SampleFilter::clip_waits(std::vector<Count>& counts) const {
  if (!time_ || time_->begin_ns >= time_->end_ns) return;
  for (Count& count : counts) {
    if (!is_wall_clock(selection_.info.metrics[count.metric])) continue;
    const Interval bucket = bucket_of(count);
    const Interval part{std::max(bucket.begin_ns, time_->begin_ns),
                        std::min(bucket.end_ns, time_->end_ns)};
    if (part.begin_ns >= part.end_ns) continue;
    const double share = static_cast<double>(part.end_ns - part.begin_ns) /
                         static_cast<double>(bucket.end_ns - bucket.begin_ns);
    count.weight = std::llround(static_cast<double>(count.weight) * share);
    count.begin_ns = part.begin_ns;
    count.span_ns = part.end_ns - part.begin_ns;
  }
}

Interval SampleFilter::bucket_of(const Count& count) const {
  const auto within = [&](uint64_t ns) {
    return std::clamp(ns, session_.begin_ns, session_.end_ns);
  };
  return {within(count.begin_ns), within(count.begin_ns + count.span_ns)};
}

bool SampleFilter::keeps_images(ContextId context, ImageId image) const {
  const ImageId process = selection_.profile.contexts[context].application;
  const ImageId charged = selection_.charged_application(process, image);
  const auto has_application = [&](const ImageSet& set) {
    return set[charged] || (options_.whole_stacks && set[process]);
  };
  if (options_.exclude_dependent && image != charged) return false;
  if (!excluded_applications_.empty() && has_application(excluded_applications_)) return false;
  if (!excluded_libraries_.empty() && excluded_libraries_[image]) return false;
  if (!any_images_.empty() && !any_images_[image] && !has_application(any_images_)) return false;
  return (applications_.empty() || has_application(applications_)) &&
         (libraries_.empty() || libraries_[image]);
}

// A bucket belongs to the range that holds its middle, so that neighbouring ranges add up. A range
// too narrow to hold any gets the buckets that it touches.
bool SampleFilter::keeps_time(const Count& count) const {
  if (!time_) return true;
  if (count.begin_ns + count.span_ns == 0) return false;
  const Interval bucket = bucket_of(count);
  if (any_overlap_counts_) {
    return bucket.begin_ns < std::max(time_->end_ns, time_->begin_ns + 1) &&
           bucket.end_ns > time_->begin_ns && time_->begin_ns <= time_->end_ns;
  }
  const uint64_t middle = bucket.begin_ns + (bucket.end_ns - bucket.begin_ns) / 2;
  return middle >= time_->begin_ns && middle < time_->end_ns;
}

}  // namespace op
