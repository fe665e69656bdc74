#include "libpp/output/flamegraph.h"

#include <absl/strings/str_replace.h>
#include <fmt/format.h>

#include <algorithm>

#include "libop/base/checksum.h"
#include "libop/base/text.h"
#include "libop/session/image_traits.h"
#include "libpp/output/viewer_support.h"
#include "libpp/select/image_patterns.h"

namespace op {

extern const std::string_view kFlameGraphScript;

namespace {

constexpr int kSvgWidth = 1200;
constexpr int kSvgMargin = 10;
constexpr int kSvgHeading = 56;
constexpr int kSvgRowHeight = 17;
constexpr double kSvgLetterWidth = 6.7;
constexpr double kSvgPixelsPerPercent = (kSvgWidth - 2 * kSvgMargin) / 100.0;
constexpr double kNarrowestFramePercent = 0.02;

struct FlameFrame {
  std::string name;  // printable
  std::string colour;
  uint32_t depth = 0;
  uint64_t start_weight = 0;
  Amount amount;
};

std::string svg_text(const std::string& text) {
  return absl::StrReplaceAll(text, {{"&", "&amp;"},
                                    {"<", "&lt;"},
                                    {">", "&gt;"},
                                    {"\uFFFE", "\uFFFD"},  // valid UTF-8, but not XML
                                    {"\uFFFF", "\uFFFD"}});
}

// Warm for programs and violet for the kernel. A name always has the same shade.
std::string flame_colour(const std::string& name, bool is_kernel) {
  const uint64_t shade = checksum(name) % 64;
  if (is_kernel) {
    return fmt::format("#{:02x}{:02x}ee", 170 + shade / 2, 155 + shade / 2);
  }
  return fmt::format("#fa{:02x}{:02x}", 140 + shade, 95 + shade / 3);
}

// Each frame comes before those that stand on it.
std::vector<FlameFrame> lay_out_flames(const Report& report, MetricId event) {
  constexpr char kGrey[] = "#d9dde3";
  const ResolvedProfile& profile = report.profile;
  const TreeReport tree = build_tree_report(
      profile, {.direction = report.request.tree.value_or(TreeDirection::callees),
                .threshold = report.request.threshold.value_or(kNarrowestFramePercent)});

  std::vector<FlameFrame> frames = {
      {"all", kGrey, 0, 0, amount_for_event(profile.selection(), tree.totals, event)}};
  std::vector<uint64_t> next_start = {0};  // by the tree's depth
  for (const TreeReport::Row& row : tree.rows) {
    const Amount amount = amount_for_event(profile.selection(), row.total, event);
    if (amount.samples == 0) continue;
    next_start.resize(row.depth + 2);
    const uint64_t start = next_start[row.depth + 1] = next_start[row.depth];
    next_start[row.depth] += amount.weight;

    FlameFrame frame{"", kGrey, row.depth + 1, start, amount};
    if (row.function) {
      frame.name = printable(profile.name(*row.function));
      const ImageTraits& traits = traits_of(profile.image_of(*row.function));
      if (!traits.is_marker) frame.colour = flame_colour(frame.name, traits.is_kernel);
    } else {
      frame.name = printable(image_name(profile.profile().images[row.application], false));
    }
    frames.push_back(std::move(frame));
  }
  return frames;
}

std::string frame_element(const FlameFrame& frame, Amount whole, uint32_t top_depth) {
  const double share = percent(frame.amount, whole);
  const double x = kSvgMargin + percent({0, frame.start_weight}, whole) * kSvgPixelsPerPercent;
  const double width = share * kSvgPixelsPerPercent;
  const uint32_t y = kSvgHeading + (top_depth - frame.depth) * kSvgRowHeight;
  const auto letters = static_cast<size_t>(std::max(width - 6, 0.0) / kSvgLetterWidth);
  return fmt::format(
      "<g><title>{} ({} samples, {:.2f}%)</title>"
      "<rect x=\"{:.3f}\" y=\"{}\" width=\"{:.3f}\" height=\"{}\" fill=\"{}\"/>"
      "<text x=\"{:.1f}\" y=\"{}\">{}</text></g>\n",
      svg_text(frame.name), frame.amount.samples, share, x, y, width, kSvgRowHeight - 1,
      frame.colour, x + 3, y + 12, letters < 3 ? "" : svg_text(abbreviate(frame.name, letters)));
}

void write_flamegraph(const Report& report, OutputStream& out) {
  const Selection& selection = report.profile.selection();
  const MetricId event = event_to_draw(report);
  const std::vector<FlameFrame> frames = lay_out_flames(report, event);
  uint32_t top_depth = 0;
  for (const FlameFrame& frame : frames) top_depth = std::max(top_depth, frame.depth);

  out.print(
      R"(<?xml version="1.0" encoding="UTF-8"?>
<svg xmlns="http://www.w3.org/2000/svg" width="{0}" height="{1}" viewBox="0 0 {0} {1}"
     font-family="Menlo, Consolas, 'DejaVu Sans Mono', monospace" font-size="11" fill="#1c2128">
<rect width="100%" height="100%" fill="#fff"/>
<text x="{2}" y="24" font-size="15" font-weight="bold">{3}</text>
<text x="{2}" y="42" fill="#636c78">{4}, {5} samples</text>
<text id="search" x="{6}" y="42" text-anchor="end" fill="#1f66c9" cursor="pointer"/>
<g id="frames" cursor="pointer">
)",
      kSvgWidth, kSvgHeading + (top_depth + 1) * kSvgRowHeight + kSvgMargin, kSvgMargin,
      svg_text(abbreviate(profile_title(selection), 120)),
      svg_text(printable(selection.info.metrics[event].name)), frames[0].amount.samples,
      kSvgWidth - kSvgMargin);
  for (const FlameFrame& frame : frames)
    out.write(frame_element(frame, frames[0].amount, top_depth));
  out.print("</g>\n<script><![CDATA[\n{}]]></script>\n</svg>\n", kFlameGraphScript);
}

}  // namespace

Format flamegraph_format() {
  using namespace flag;
  return {.name = "flamegraph",
          .endings = {".svg"},
          .views = {{.view = View::tree,
                     .takes = kInStacks | kTree | kInvertedTree | kThreshold,
                     .write = write_flamegraph}},
          .needs = {.callers = true}};
}

}  // namespace op
