#include "libpp/report/counted_code.h"

#include <algorithm>

#include "libop/base/text.h"
#include "libpp/report/wording.h"

namespace op {
namespace {

// A function, and the call sites through which the line was inlined into it.
using LineCopy = std::pair<const Function*, std::vector<SourceLine>>;

}  // namespace

std::map<SourceLine, Amounts> count_line_runs(const ResolvedProfile& profile) {
  const Selection& selection = profile.selection();
  std::map<std::pair<FrameId, ClassId>, uint64_t> by_instruction;
  for (const Count& count : selection.profile.counts) {
    if (!counts_lines(selection.info.metrics[count.metric])) continue;
    by_instruction[{selection.leaf_frame(count), selection.class_of(count)}] += count.weight;
  }
  std::map<std::pair<LineCopy, ClassId>, uint64_t> by_copy;
  for (const auto& [key, runs] : by_instruction) {
    const std::vector<InlineFrame>& chain = profile.symbolizer().inline_chain(key.first);
    LineCopy copy{chain.front().function, {}};
    for (const InlineFrame& level : chain) copy.second.push_back(level.location);
    uint64_t& most = by_copy[{std::move(copy), key.second}];
    most = std::max(most, runs);
  }
  std::map<SourceLine, Amounts> lines;
  for (const auto& [key, runs] : by_copy) {
    const SourceLine line = key.first.second.back();
    if (line.known()) lines[line].add(key.second, {1, runs});
  }
  return lines;
}

std::set<FrameId> counted_entries(const Selection& selection) {
  std::set<FrameId> entries;
  const std::vector<Metric>& metrics = selection.info.metrics;
  if (std::ranges::none_of(metrics, counts_calls)) return entries;
  for (const Count& count : selection.profile.counts) {
    if (counts_calls(metrics[count.metric])) entries.insert(selection.leaf_frame(count));
  }
  return entries;
}

std::vector<std::string> probe_cost_lines(const Selection& selection) {
  const std::vector<Image>& images = selection.profile.images;
  const auto image = std::ranges::find(images, kProbeCostImage, &Image::path);
  if (image == images.end()) return {};
  std::vector<Amount> all(selection.info.metrics.size());
  std::vector<Amount> in_probes(all.size());
  for (const Count& count : selection.profile.counts) {
    all[count.metric] += amount_of(count);
    if (&images[selection.leaf_image(count)] == &*image)
      in_probes[count.metric] += amount_of(count);
  }
  std::vector<std::string> lines;
  for (MetricId id = 0; id < all.size(); ++id) {
    if (in_probes[id].samples == 0) continue;
    const Metric& metric = selection.info.metrics[id];
    const std::string cost = metric.unit == Unit::nanoseconds
                                 ? short_duration(static_cast<double>(in_probes[id].weight))
                                 : fmt::format("{} events", in_probes[id].weight);
    lines.push_back(
        fmt::format("Probes took {}{} ({:.1f}% of {}), which is under {} and not in the functions",
                    metric.kernel ? "" : "at least ", cost, percent(in_probes[id], all[id]),
                    printable(metric.name), kProbeCostImage));
  }
  return lines;
}

std::vector<std::string> call_count_notices(const Selection& selection) {
  const std::vector<Metric>& metrics = selection.info.metrics;
  if (std::ranges::none_of(metrics, counts_calls)) return {};
  uint64_t calls = 0;
  uint64_t without_caller = 0;
  for (const Count& count : selection.profile.counts) {
    if (!counts_calls(metrics[count.metric])) continue;
    calls += count.weight;
    if (selection.profile.stacks[count.stack].parent == kTruncatedRoot) {
      without_caller += count.weight;
    }
  }
  if (without_caller == 0) return {};
  const bool were_lost = counter(selection.info.ledger().cut_stacks, cut::kCallRecordLost) != 0;
  return {fmt::format(
      "warning: the callers are partial: {} of {} calls are shown as made by [truncated], since {}",
      without_caller, calls,
      were_lost ? "their records were lost. The totals are exact. Raise --buffer-size, or count "
                  "fewer functions."
                : "no known code made them. The totals are exact.")};
}

}  // namespace op
