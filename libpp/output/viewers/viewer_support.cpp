#include "libpp/output/viewers/viewer_support.h"

#include <algorithm>

#include "libop/base/text.h"
#include "libpp/select/classes.h"

namespace op {

std::optional<ImageId> busiest_application(const Profile& profile) {
  if (profile.counts.empty()) return std::nullopt;
  std::vector<uint64_t> samples(profile.images.size());
  for (const Count& count : profile.counts) {
    samples[profile.contexts[count.context].application] += count.samples;
  }
  return std::max_element(samples.begin(), samples.end()) - samples.begin();
}

std::string profile_title(const Selection& selection) {
  for (const RunInfo& run : selection.info.runs) {
    if (!run.target.empty()) return printable(run.target);
  }
  const std::optional<ImageId> image = busiest_application(selection.profile);
  return image ? printable(base_name(selection.profile.images[*image].path)) : "no samples";
}

MetricId event_to_draw(const Report& report) {
  const Selection& selection = report.profile.selection();
  const std::vector<MetricId> events = sampled_metrics(selection);
  if (events.empty()) fail("there are no samples to draw");
  if (events.size() > 1) {
    const Metric& drawn = selection.info.metrics[events[0]];
    const Metric& next = selection.info.metrics[events[1]];
    // The advice must tell the two apart.
    const std::string_view word = next.name != drawn.name             ? "event:NAME"
                                  : next.unit_mask != drawn.unit_mask ? "unit-mask:N"
                                  : next.count != drawn.count         ? "count:N"
                                                                      : "run:N";
    report.notify(fmt::format("This graph shows only {}; choose another event with {}.",
                              printable(drawn.name), word));
  }
  return events[0];
}

UnrolledStack unroll_stack(const Profile& profile, StackId stack) {
  UnrolledStack unrolled;
  for (; !is_root(stack); stack = profile.stacks[stack].parent) {
    unrolled.frames.push_back(profile.stacks[stack].frame);
  }
  unrolled.truncated = stack == kTruncatedRoot;
  return unrolled;
}

}  // namespace op
