#include "libpp/output/pictures/flame_svg.h"

#include <absl/strings/str_replace.h>
#include <fmt/format.h>

#include <algorithm>

#include "libpp/output/pictures/name_fitting.h"
#include "libpp/report/wording.h"

namespace op {

extern const std::string_view kFlameGraphScript;

namespace {

constexpr int kSvgWidth = 1200;
constexpr int kSvgMargin = 10;
constexpr int kSvgFirstCaption = 42;
constexpr int kSvgRowHeight = 17;
constexpr double kSvgLetterWidth = 6.7;
constexpr size_t kSvgCaptionLetters = 160;
constexpr double kSvgPixelsPerPercent = (kSvgWidth - 2 * kSvgMargin) / 100.0;
constexpr size_t kSvgMegabytes = 10;  // for its frames

// For the controls that the script adds.
constexpr std::string_view kSvgToolsStyle = R"(<style>
#tools{display:flex;justify-content:end;gap:6px;padding:4px 10px;white-space:nowrap}
#tools>*{box-sizing:border-box;height:24px;padding:0 8px;border:1px solid #c5cad3;border-radius:5px;
background:#fff;color:#1c2128;font:12px/22px system-ui,sans-serif;pointer-events:auto}
#search{width:170px;min-width:0}#matched:empty{display:none}#reset-zoom{cursor:pointer}
@media print{#tools{display:none}}
</style>
)";

std::string svg_text(const std::string& text) {
  return absl::StrReplaceAll(text, {{"&", "&amp;"},
                                    {"<", "&lt;"},
                                    {">", "&gt;"},
                                    {"\uFFFE", "\uFFFD"},  // valid UTF-8, but not XML
                                    {"\uFFFF", "\uFFFD"}});
}

class FlameSvgWriter {
 public:
  explicit FlameSvgWriter(const FlamePicture& picture)
      : picture_(picture),
        heading_height_(caption_y(picture.captions.size() - (picture.legend.empty() ? 1 : 0)) +
                        14) {}

  void write(OutputStream& out, const Notify& notify) {
    constexpr double kWidestLimitPercent = 50;
    while (!measure_frames(picture_.has_budget && least_percent_ < kWidestLimitPercent)) {
      least_percent_ = std::max(least_percent_, kNarrowestFramePercent);
      // Any limit that keeps all the frames just measured would fail again.
      do {
        least_percent_ *= 2;
      } while (least_percent_ <= std::min(narrowest_percent_, kWidestLimitPercent));
    }
    if (least_percent_ > 0) {
      notify(fmt::format("To stay near {} MB, this graph leaves out frames under {:g}%; {}.",
                         kSvgMegabytes, least_percent_, picture_.remedy));
    }
    write_heading(out);
    out.write("<g id=\"frames\" cursor=\"pointer\">\n");
    picture_.lay_out(least_percent_, [&](const FlameFrame& frame) {
      out.write(element(frame));
      return true;
    });
    out.print("</g>\n<script><![CDATA[\n\"use strict\";\n{}]]></script>\n</svg>\n",
              kFlameGraphScript);
  }

 private:
  static size_t caption_y(size_t line) { return kSvgFirstCaption + line * kSvgRowHeight; }

  // Finds the graph's height. Gives up as soon as it is over the budget.
  bool measure_frames(bool has_budget) {
    size_t bytes = 0;
    const auto fits = [&] { return bytes <= kSvgMegabytes * 1'000'000; };
    top_depth_ = 0;
    narrowest_percent_ = 100;
    picture_.lay_out(least_percent_, [&](const FlameFrame& frame) {
      top_depth_ = std::max(top_depth_, frame.depth);
      if (!has_budget || !fits()) return fits();
      narrowest_percent_ = std::min(narrowest_percent_, frame.width_percent);
      bytes += element(frame).size();
      return true;
    });
    return fits();
  }

  std::string element(const FlameFrame& frame) const {
    const double x = kSvgMargin + frame.start_percent * kSvgPixelsPerPercent;
    const double width = frame.width_percent * kSvgPixelsPerPercent;
    const size_t y = heading_height_ + size_t{top_depth_ - frame.depth} * kSvgRowHeight;
    const auto letters = static_cast<size_t>(std::max(width - 6, 0.0) / kSvgLetterWidth);
    const size_t scope = utf16_length(scope_of_name(frame.name));
    return fmt::format(
        "<g><title>{}</title>"
        "<rect x=\"{:.3f}\" y=\"{}\" width=\"{:.3f}\" height=\"{}\" fill=\"{}\"/>"
        "<text x=\"{:.1f}\" y=\"{}\"{}>{}</text></g>\n",
        svg_text(frame.name + frame.detail), x, y, width, kSvgRowHeight - 1, frame.colour, x + 3,
        y + 12, scope == 0 ? "" : fmt::format(" data-scope=\"{}\"", scope),
        letters < 3 ? "" : svg_text(fit_name(frame.name, letters)));
  }

  void write_heading(OutputStream& out) const {
    out.print(
        R"(<?xml version="1.0" encoding="UTF-8"?>
<svg xmlns="http://www.w3.org/2000/svg" width="{0}" height="{1}" viewBox="0 0 {0} {1}"
     font-family="Menlo, Consolas, 'DejaVu Sans Mono', monospace" font-size="11" fill="#1c2128">
<rect width="100%" height="100%" fill="#fff"/>
<text x="{2}" y="24" font-size="15" font-weight="bold">{3}</text>
)",
        kSvgWidth, heading_height_ + size_t{top_depth_ + 1} * kSvgRowHeight + kSvgMargin,
        kSvgMargin, svg_text(abbreviate(picture_.title, 100)));
    for (size_t line = 0; line < picture_.captions.size(); ++line) {
      std::string caption = abbreviate(picture_.captions[line], kSvgCaptionLetters);
      if (line == 0 && least_percent_ > 0) {
        caption += fmt::format("; frames under {:g}% are left out", least_percent_);
      }
      out.print("<text x=\"{}\" y=\"{}\" fill=\"#636c78\">{}</text>\n", kSvgMargin, caption_y(line),
                svg_text(caption));
    }
    write_legend(out);
    if (picture_.has_outlines)
      out.write("<style>#frames rect{stroke:#fff;stroke-width:.4}</style>\n");
    out.write(kSvgToolsStyle);
  }

  void write_legend(OutputStream& out) const {
    const size_t y = caption_y(picture_.captions.size());
    double x = kSvgMargin;
    for (const FlamePicture::Key& key : picture_.legend) {
      out.print(
          "<rect x=\"{:.0f}\" y=\"{}\" width=\"10\" height=\"10\" fill=\"{}\"/>"
          "<text x=\"{:.0f}\" y=\"{}\">{}</text>\n",
          x, y - 9, key.colour, x + 15, y, svg_text(key.meaning));
      x += 35 + static_cast<double>(key.meaning.size()) * kSvgLetterWidth;
    }
  }

  const FlamePicture& picture_;
  size_t heading_height_;
  double least_percent_ = 0;        // of a frame, if the budget needs a limit
  double narrowest_percent_ = 100;  // of the frames last measured
  uint32_t top_depth_ = 0;
};

}  // namespace

void write_flame_svg(const FlamePicture& picture, OutputStream& out, const Notify& notify) {
  FlameSvgWriter(picture).write(out, notify);
}

}  // namespace op
