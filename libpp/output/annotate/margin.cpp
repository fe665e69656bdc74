#include "libpp/output/annotate/margin.h"

#include <absl/strings/str_replace.h>

#include <algorithm>

#include "libpp/output/text/columns.h"
#include "libpp/report/annotate/tally.h"
#include "libpp/report/counted_code.h"

namespace op {
namespace {

constexpr size_t kMarginCountWidth = 6;
constexpr size_t kMarginShareWidth = 9;

std::string_view heat_color(double share) {
  if (share >= 5) return "\033[1;31m";
  if (share >= 0.5) return "\033[33m";
  return "\033[32m";
}

}  // namespace

Margin::Margin(const ResolvedProfile& profile, const AnnotationStyle& style)
    : profile_(profile), style_(style), measures_(class_measures(profile.selection())) {
  for (ClassId id = 0; id < measures_.size(); ++id) {
    widths_.push_back(kMarginCountWidth +
                      measures_[id].extra_width(profile.totals()[id], kMarginCountWidth));
    blank_.append(widths_.back() + kMarginShareWidth, ' ');
  }
}

std::string Margin::counts(const Amounts& amounts) const {
  std::string text;
  for (ClassId id = 0; id < profile_.selection().classes.size(); ++id) {
    const Metric& metric = metric_of_class(profile_.selection(), id);
    if ((counts_calls(metric) || counts_lines(metric)) && amounts[id].weight == 0) {
      // As in gcov. Without a probe nothing is known.
      const char* mark = amounts[id].samples != 0 ? "#####" : "";
      text += fmt::format("{:>{}} {:7} ", mark, widths_[id], "");
      continue;
    }
    text += fmt::format("{:>{}} {:>7} ", measures_[id].text(amounts[id]), widths_[id],
                        percent_text(percent(amounts[id], profile_.totals()[id])));
  }
  return text;
}

void Margin::append_line(const Amounts& amounts, std::string_view text, std::string& out) const {
  const bool colored = style_.color && !amounts.empty();
  if (colored) out += heat_color(peak_percent(amounts, profile_.totals()));
  if (amounts.empty()) {
    out += blank_;
  } else {
    out += counts(amounts);
  }
  out += ':';
  out += text;
  out += colored ? "\033[0m\n" : "\n";
}

std::vector<bool> Margin::visible_lines(const std::vector<bool>& hot) const {
  std::vector<bool> visible(hot.size(), !style_.context);
  size_t marked = 0;
  for (size_t line = 0; style_.context && line < hot.size(); ++line) {
    if (!hot[line]) continue;
    marked = std::max(marked, line - std::min<size_t>(line, *style_.context));
    while (marked < hot.size() && marked <= line + *style_.context) visible[marked++] = true;
  }
  return visible;
}

std::string in_comment(std::string_view text) {
  return absl::StrReplaceAll(std::string(text), {{"*/", "*\\x2f"}});
}

std::string comment_block(const std::vector<std::string>& lines) {
  std::string text = "/* \n";
  for (const std::string& line : lines) text += " * " + in_comment(line) + '\n';
  return text + " */\n";
}

}  // namespace op
