#include "libpp/select/selection.h"

#include <algorithm>

#include "libop/base/text.h"
#include "libop/session/image_traits.h"
#include "libop/session/metrics/heap_metrics.h"
#include "libop/session/processes.h"
#include "libpp/select/classes.h"
#include "libpp/select/grouping.h"
#include "libpp/select/image_patterns.h"
#include "libpp/select/levels.h"
#include "libpp/select/read_planner.h"
#include "libpp/select/sample_filter.h"
#include "libpp/select/separation.h"
#include "libpp/select/sessions/mismatch.h"
#include "libpp/select/sessions/session_finder.h"
#include "libpp/select/sessions/session_merger.h"
#include "libpp/select/time/time_steps.h"

namespace op {
namespace {

std::string why_session_is_empty(const Selection& selection) {
  const std::string place = printable(selection.directories.front().native());
  if (!selection.warnings.empty()) return fmt::format("Nothing in {} could be read.", place);
  const Ledger ledger = selection.info.ledger();
  const uint64_t filtered = counter(ledger.lost, loss::kFiltered);
  if (filtered > 0 && filtered == ledger.total_lost()) {
    return fmt::format("All {} samples of {} fell outside the images that --image named.", filtered,
                       place);
  }
  if (ledger.total_lost() > 0) {
    return fmt::format("All {} samples of {} were lost or filtered out; opreport --stats says how.",
                       ledger.total_lost(), place);
  }
  if (!selection.info.runs.empty() && !selection.info.runs.back().finished) {
    return fmt::format("The recorder has written no samples to {} yet.", place);
  }
  const std::vector<Metric>& metrics = selection.info.metrics;
  if (!metrics.empty() && std::ranges::all_of(metrics, &Metric::exact)) {
    return fmt::format("Nothing that the run in {} counted ever happened.", place);
  }
  if (!metrics.empty() && std::ranges::all_of(metrics, heap::is_heap_metric)) {
    return fmt::format(
        "The run in {} allocated too little to be sampled; --heap=1 takes every block.", place);
  }
  return fmt::format(
      "The run in {} was too short to be sampled. Run it for longer, or sample more often with "
      "--frequency or a lower event count.",
      place);
}

void read_by_plan(Selection& selection, const ReadPlan& plan, const SelectOptions& options) {
  if (!plan.period && !plan.metrics) selection.extent.reset();
  read_sessions(selection, plan);
  selection.session_samples =
      selection.extent ? selection.extent->samples : total_samples(selection.profile);
  // Names are matched before --merge=lib, which only regroups what they select.
  const DimensionSet separated = separated_dimensions(selection, options);
  selection.charging = {.libraries = separated.contains(dimension::kLibrary),
                        .kernel = separated.contains(dimension::kKernel)};
}

// Whether each pattern names an image outright, and not by a reading that others would come before.
bool has_each_named_image(const Selection& selection) {
  const std::vector<Image>& images = selection.profile.images;
  const auto is_there = [&](const std::string& pattern) {
    const bool is_bare = pattern.find_first_of("/*?[") == std::string::npos;
    const std::vector<bool> matches = match_images(images, {pattern});
    for (ImageId id = 0; id < images.size(); ++id) {
      if (matches[id] && (!is_bare || image_name(images[id], false) == pattern)) return true;
    }
    return false;
  };
  const Specification& wanted = selection.specification;
  for (const auto* patterns : {&wanted.any_images, &wanted.applications, &wanted.libraries,
                               &wanted.excluded_applications, &wanted.excluded_libraries}) {
    if (!std::ranges::all_of(*patterns, is_there)) return false;
  }
  return true;
}

void read_what_is_needed(Selection& selection, const SelectOptions& options) {
  ReadPlan plan = plan_reading(selection, options);
  if (options.widen_plan != nullptr) options.widen_plan(selection, plan);
  read_by_plan(selection, plan, options);
  if (!selection.extent) return;
  const SampleFilter filter(selection, selection.specification, options);
  const auto is_kept = [&](const Count& count) { return filter.keeps(count); };
  if (std::ranges::any_of(selection.profile.counts, is_kept) && has_each_named_image(selection)) {
    return;
  }
  // Only the whole can tell what a name stands for, or what the sessions hold instead.
  plan.metrics = nullptr;
  plan.period.reset();
  read_by_plan(selection, plan, options);
}

void apply_filter(Selection& selection, const SelectOptions& options) {
  std::vector<Count>& counts = selection.profile.counts;
  const SampleFilter filter(selection, selection.specification, options);
  filter.clip_waits(counts);
  const auto is_unwanted = [&](const auto& row) { return !filter.keeps(row); };
  if (!options.allow_empty && std::all_of(counts.begin(), counts.end(), is_unwanted)) {
    fail_too_strict(selection, options);
  }
  if (options.widen_plan != nullptr && !selection.info.declared.empty()) {
    selection.context_weights.resize(selection.profile.contexts.size());
    for (const Count& count : counts) {
      if (filter.keeps_time(count)) selection.context_weights[count.context] += count.weight;
    }
  }
  std::erase_if(counts, is_unwanted);
  std::erase_if(selection.profile.arcs, is_unwanted);
  if (!selection.specification.time) return;
  for (const Count& count : counts) {
    const Interval bucket = filter.bucket_of(count);
    const Interval so_far = selection.time.value_or(bucket);
    selection.time = {std::min(so_far.begin_ns, bucket.begin_ns),
                      std::max(so_far.end_ns, bucket.end_ns)};
  }
}

}  // namespace

ImageId Selection::charged_application(ImageId application, ImageId image) const {
  switch (traits_of(profile.images[image]).charge) {
    case ImageTraits::Charge::as_library:
      return charging.libraries ? application : image;
    case ImageTraits::Charge::as_kernel:
      return charging.kernel ? application : image;
    case ImageTraits::Charge::unless_merged:
      return charging.generated ? application : image;
    case ImageTraits::Charge::always:
      break;
  }
  return application;
}

Selection select_samples(const Specification& asked, const SelectOptions& options,
                         const Notify& notify) {
  const Specification specification = options.fetch ? options.fetch(asked, options) : asked;
  Selection selection;
  selection.specification = specification;
  selection.archive = specification.archive;
  selection.session_dir = find_session_dir(specification, options.session_dir, notify);
  selection.directories = find_sessions(specification, selection.session_dir);
  describe_sessions(selection);
  explain_declared_tags(selection.specification, selection.dimensions);
  selection.merged = merged_dimensions(selection.dimensions, options.merge);
  read_what_is_needed(selection, options);
  for (const std::string& warning : selection.warnings) {
    notify(warning.starts_with("warning: ") ? warning : "warning: " + warning);
  }
  if (selection.profile.counts.empty() && !options.allow_empty) {
    fail_no_samples(why_session_is_empty(selection));
  }

  refuse_misspelt_tags(selection);
  for (const std::string& warning : warn_of_unknown_images(selection)) notify(warning);
  apply_filter(selection, options);
  if (selection.merged.contains(dimension::kLibrary)) selection.charging = {false, false, false};
  if (selection.merged.contains(dimension::kUnitMask)) merge_unit_masks(selection);
  selection.apart = dimensions_apart(selection, separated_dimensions(selection, options));
  if (!options.every_reading) {
    keep_highest_readings(selection, grouping_dimensions(selection.dimensions, options.by));
  }
  if (find_dimension(grouping_dimensions(selection.dimensions, options.by), dimension::kTime)) {
    cut_waits_into_steps(selection);
  }
  selection.period_varied = find_varied_periods(selection);
  assign_classes(selection);
  if (options.no_command_lines) forget_command_lines(selection.info);
  return selection;
}

}  // namespace op
