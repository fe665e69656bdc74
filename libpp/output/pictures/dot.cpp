#include "libpp/output/pictures/dot.h"

#include <absl/strings/str_replace.h>
#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "libop/base/text.h"
#include "libpp/output/parts.h"
#include "libpp/report/heading.h"
#include "libpp/report/measure.h"
#include "libpp/report/views/call_graph.h"
#include "libpp/report/wording.h"
#include "libpp/select/image_patterns.h"

namespace op {
namespace {

// Graphviz takes minutes over a large program's whole graph, and nobody can read the result.
constexpr double kDotDefaultThreshold = 1;
// A call is drawn if it has this part of what a function needs.
constexpr double kDotCallFraction = 0.2;

// Graphviz expands backslashes and entities in labels.
std::string dot_text(std::string_view name, size_t limit) {
  return absl::StrReplaceAll(abbreviate(printable(name), limit),
                             {{"\\", "\\\\"}, {"\"", "\\\""}, {"&", "&amp;"}});
}

class DotWriter {
 public:
  explicit DotWriter(const Report& report)
      : profile_(report.profile),
        event_(event_to_draw(report)),
        measure_(profile_.selection().info.metrics[event_]),
        all_(whole_metric(profile_.selection(), event_)),
        parts_(parts_of_metric(report, event_)),
        threshold_(report.request.threshold.value_or(kDotDefaultThreshold)),
        long_names_(report.request.long_filenames),
        graph_(build_call_graph(profile_, {.inclusive = true})),
        whole_(all_.of(profile_.totals())) {}

  void write(OutputStream& out) const {
    const Selection& selection = profile_.selection();
    out.print(
        "digraph profile {{\n"
        "  graph [label=\"{}\\n{}, {}\", labelloc=t, fontname=Helvetica, {}={}];\n"
        "  node [shape=box, style=\"filled,rounded\", color=\"#b8bec8\", fontname=Helvetica];\n"
        "  edge [color=\"#636c78\", fontname=Helvetica, fontsize=10];\n",
        dot_text(profile_title(selection), 120), dot_text(selection.info.metrics[event_].name, 80),
        measure_.in_words(whole_), measure_.unit(), measure_.of(whole_));
    if (parts_.empty()) write_graph(all_, "n", out);
    for (size_t i = 0; i < parts_.size(); ++i) {
      const Part& part = parts_[i];
      if (!reaches(part.of(profile_.totals()), threshold_)) continue;
      out.print("  subgraph cluster_{} {{\n  graph [label=\"{}\\n{}\", {}={}];\n", i,
                dot_text(part.label, 120), measure_.in_words(part.of(profile_.totals())),
                measure_.unit(), measure_.of(part.of(profile_.totals())));
      write_graph(part, fmt::format("p{}n", i), out);
      out.write("  }\n");
    }
    out.write("}\n");
  }

 private:
  // The name of each node is `prefix` and a number.
  void write_graph(const Part& part, std::string_view prefix, OutputStream& out) const {
    for (uint32_t node = 0; node < graph_.nodes.size(); ++node) {
      if (!is_drawn(part, node)) continue;
      out.print("  {}{} [{}];\n", prefix, node, function_attributes(part, node));
      for (const CallGraph::Call& call : graph_.nodes[node].callees) {
        if (call.is_self || !is_drawn(part, call.node)) continue;
        const Amount amount = part.of(*call.amounts);
        if (!reaches(amount, threshold_ * kDotCallFraction)) continue;
        out.print("  {0}{1} -> {0}{2} [{3}];\n", prefix, node, call.node, call_attributes(amount));
      }
    }
  }

  bool reaches(Amount amount, double threshold) const {
    return amount.samples > 0 && reaches_threshold(percent(amount, whole_), threshold);
  }

  bool is_drawn(const Part& part, uint32_t node) const {
    return reaches(part.of(graph_.nodes[node].row.total), threshold_);
  }

  // The colour follows the total, and the size the function's own share.
  std::string function_attributes(const Part& part, uint32_t node) const {
    const FlatRow& row = graph_.nodes[node].row;
    const Amount self = part.of(row.self);
    const Amount total = part.of(row.total);
    const std::string& name = profile_.name(row.function);
    return fmt::format(
        "label=\"{}\\n{}\\n{:.2f}% total, {:.2f}% self\", tooltip=\"{}\", "
        "fillcolor=\"0.06 {:.2f} 1\", fontsize={:.0f}, self_{}={}, total_{}={}",
        dot_text(name, 60), dot_text(image_name(profile_.image_of(row.function), long_names_), 200),
        percent(total, whole_), percent(self, whole_), dot_text(name, 1000),
        0.06 * std::sqrt(percent(total, whole_)), 10 + 1.4 * std::sqrt(percent(self, whole_)),
        measure_.unit(), measure_.of(self), measure_.unit(), measure_.of(total));
  }

  std::string call_attributes(Amount amount) const {
    const double share = percent(amount, whole_);
    return fmt::format("label=\" {:.2f}%\", penwidth={:.1f}, {}={}", share,
                       0.6 + std::min(share, 100.0) / 25, measure_.unit(), measure_.of(amount));
  }

  const ResolvedProfile& profile_;
  MetricId event_;
  Measure measure_;
  Part all_;
  std::vector<Part> parts_;
  double threshold_;
  bool long_names_;
  CallGraph graph_;
  Amount whole_;
};

void write_dot(const Report& report, OutputStream& out) {
  DotWriter(report).write(out);
}

}  // namespace

Format dot_format() {
  using namespace flag;
  return {.name = "dot",
          .endings = {".dot", ".gv"},
          .views = {{.view = View::calls,
                     .takes = kInStacks | kLongNames | kThreshold,
                     .write = write_dot}},
          .needs = {.callers = true},
          .merges_rates = true};
}

}  // namespace op
