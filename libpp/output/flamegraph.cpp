#include "libpp/output/flamegraph.h"

#include <absl/strings/str_replace.h>
#include <fmt/format.h>

#include <algorithm>
#include <functional>

#include "libop/base/checksum.h"
#include "libop/base/text.h"
#include "libop/session/image_traits.h"
#include "libpp/output/parts.h"
#include "libpp/output/viewer_support.h"
#include "libpp/report/measure.h"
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
constexpr size_t kSvgMegabytes = 10;  // for its frames, unless -t says which to draw
constexpr char kSvgGrey[] = "#d9dde3";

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

class FlameGraphWriter {
 public:
  explicit FlameGraphWriter(const Report& report)
      : report_(report),
        profile_(report.profile),
        metric_(event_to_draw(report)),
        measure_(profile_.selection().info.metrics[metric_]),
        all_(whole_metric(profile_.selection(), metric_)),
        parts_(parts_of_metric(report, metric_)),
        whole_(all_.of(profile_.totals())),
        tree_(profile_, {.direction = report.request.tree.value_or(TreeDirection::callees),
                         .threshold = report.request.threshold.value_or(kNarrowestFramePercent)}) {}

  void write(OutputStream& out) {
    constexpr double kWidestLimitPercent = 50;
    while (!measure_frames(!report_.request.threshold && least_percent_ < kWidestLimitPercent)) {
      least_percent_ = std::max(least_percent_, kNarrowestFramePercent);
      // Any limit that keeps all the frames just measured would fail again.
      do {
        least_percent_ *= 2;
      } while (least_percent_ <= std::min(narrowest_percent_, kWidestLimitPercent));
    }
    if (least_percent_ > 0) {
      report_.notify(fmt::format(
          "To stay near {} MB, this graph leaves out frames under {:g}%; -t sets another limit.",
          kSvgMegabytes, least_percent_));
    }
    write_heading(out);
    lay_out([&](const FlameFrame& frame) {
      out.write(element(frame));
      return true;
    });
    out.print("</g>\n<script><![CDATA[\n{}]]></script>\n</svg>\n", kFlameGraphScript);
  }

 private:
  // Gives whether the frames that stand on this one are wanted.
  using Visitor = std::function<bool(const FlameFrame&)>;

  // Finds the graph's height. Gives up as soon as it is over the budget.
  bool measure_frames(bool has_budget) {
    size_t bytes = 0;
    const auto fits = [&] { return bytes <= kSvgMegabytes * 1'000'000; };
    top_depth_ = 0;
    narrowest_percent_ = 100;
    lay_out([&](const FlameFrame& frame) {
      top_depth_ = std::max(top_depth_, frame.depth);
      if (!has_budget || !fits()) return fits();
      narrowest_percent_ = std::min(narrowest_percent_, percent(frame.amount, whole_));
      bytes += element(frame).size();
      return true;
    });
    return fits();
  }

  // Each frame comes before those that stand on it.
  void lay_out(const Visitor& visit) const {
    const FlameFrame all{"all", kSvgGrey, 0, 0, whole_};
    visit(all);
    if (parts_.empty()) return lay_out_tree(all_, all, visit);
    uint64_t start = 0;
    for (const Part& part : parts_) {
      const FlameFrame base{part.label, kSvgGrey, 1, start, part.of(profile_.totals())};
      if (!is_drawn(base.amount)) continue;
      if (visit(base)) lay_out_tree(part, base, visit);
      start += base.amount.weight;
    }
  }

  void lay_out_tree(const Part& part, const FlameFrame& base, const Visitor& visit) const {
    std::vector<uint64_t> next_start = {base.start_weight};  // by the tree's depth
    const auto add_row = [&](const TreeReport::Row& row) {
      const Amount amount = part.of(row.total);
      if (!is_drawn(amount)) return false;
      next_start.resize(row.depth + 2);
      const uint64_t start = next_start[row.depth + 1] = next_start[row.depth];
      next_start[row.depth] += amount.weight;

      FlameFrame frame{"", kSvgGrey, base.depth + 1 + row.depth, start, amount};
      name_frame(row, frame);
      return visit(frame);
    };
    tree_.walk(add_row, parts_.empty() ? std::vector<bool>() : part.classes);
  }

  bool is_drawn(Amount amount) const {
    return amount.samples != 0 && percent(amount, whole_) >= least_percent_ - kPercentRounding;
  }

  void name_frame(const TreeReport::Row& row, FlameFrame& frame) const {
    if (!row.function) {
      frame.name = printable(image_name(profile_.profile().images[row.application], false));
      return;
    }
    frame.name = printable(profile_.name(*row.function));
    const ImageTraits& traits = traits_of(profile_.image_of(*row.function));
    if (!traits.is_marker) frame.colour = flame_colour(frame.name, traits.is_kernel);
  }

  std::string element(const FlameFrame& frame) const {
    const double share = percent(frame.amount, whole_);
    const double x = kSvgMargin + percent({0, frame.start_weight}, whole_) * kSvgPixelsPerPercent;
    const double width = share * kSvgPixelsPerPercent;
    const uint32_t y = kSvgHeading + (top_depth_ - frame.depth) * kSvgRowHeight;
    const auto letters = static_cast<size_t>(std::max(width - 6, 0.0) / kSvgLetterWidth);
    return fmt::format(
        "<g><title>{} ({}, {:.2f}%)</title>"
        "<rect x=\"{:.3f}\" y=\"{}\" width=\"{:.3f}\" height=\"{}\" fill=\"{}\"/>"
        "<text x=\"{:.1f}\" y=\"{}\">{}</text></g>\n",
        svg_text(frame.name), measure_.in_words(frame.amount), share, x, y, width,
        kSvgRowHeight - 1, frame.colour, x + 3, y + 12,
        letters < 3 ? "" : svg_text(abbreviate(frame.name, letters)));
  }

  void write_heading(OutputStream& out) const {
    const Selection& selection = profile_.selection();
    std::string amount = measure_.in_words(whole_);
    if (least_percent_ > 0)
      amount += fmt::format("; frames under {:g}% are left out", least_percent_);
    out.print(
        R"(<?xml version="1.0" encoding="UTF-8"?>
<svg xmlns="http://www.w3.org/2000/svg" width="{0}" height="{1}" viewBox="0 0 {0} {1}"
     font-family="Menlo, Consolas, 'DejaVu Sans Mono', monospace" font-size="11" fill="#1c2128">
<rect width="100%" height="100%" fill="#fff"/>
<text x="{2}" y="24" font-size="15" font-weight="bold">{3}</text>
<text x="{2}" y="42" fill="#636c78">{4}, {5}</text>
<text id="search" x="{6}" y="42" text-anchor="end" fill="#1f66c9" cursor="pointer"/>
<g id="frames" cursor="pointer">
)",
        kSvgWidth, kSvgHeading + (top_depth_ + 1) * kSvgRowHeight + kSvgMargin, kSvgMargin,
        svg_text(abbreviate(profile_title(selection), 120)),
        svg_text(printable(selection.info.metrics[metric_].name)), amount, kSvgWidth - kSvgMargin);
  }

  const Report& report_;
  const ResolvedProfile& profile_;
  MetricId metric_;
  Measure measure_;
  Part all_;
  std::vector<Part> parts_;
  Amount whole_;
  TreeReport tree_;
  double least_percent_ = 0;  // of a frame, if the budget needs more than the tree's threshold
  double narrowest_percent_ = 100;  // of the frames last measured
  uint32_t top_depth_ = 0;
};

void write_flamegraph(const Report& report, OutputStream& out) {
  FlameGraphWriter(report).write(out);
}

}  // namespace

Format flamegraph_format() {
  using namespace flag;
  return {.name = "flamegraph",
          .endings = {".svg"},
          .views = {{.view = View::tree,
                     .takes = kInStacks | kTree | kInvertedTree | kThreshold,
                     .write = write_flamegraph}},
          .needs = {.callers = true},
          .merges_rates = true};
}

}  // namespace op
