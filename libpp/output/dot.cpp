#include "libpp/output/dot.h"

#include <absl/strings/str_replace.h>
#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "libop/base/text.h"
#include "libpp/output/viewer_support.h"
#include "libpp/report/call_graph.h"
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
        threshold_(report.request.threshold.value_or(kDotDefaultThreshold) - kPercentRounding),
        long_names_(report.request.long_filenames),
        graph_(build_call_graph(profile_, {.inclusive = true})),
        whole_(amount(profile_.totals())) {}

  void write(OutputStream& out) const {
    const Selection& selection = profile_.selection();
    out.print(
        "digraph profile {{\n"
        "  graph [label=\"{}\\n{}, {} samples\", labelloc=t, fontname=Helvetica, samples={}];\n"
        "  node [shape=box, style=\"filled,rounded\", color=\"#b8bec8\", fontname=Helvetica];\n"
        "  edge [color=\"#636c78\", fontname=Helvetica, fontsize=10];\n",
        dot_text(profile_title(selection), 120), dot_text(selection.info.metrics[event_].name, 80),
        whole_.samples, whole_.samples);
    for (uint32_t node = 0; node < graph_.nodes.size(); ++node) {
      if (is_drawn(node)) out.write(function_statement(node) + call_statements(node));
    }
    out.write("}\n");
  }

 private:
  Amount amount(const Amounts& amounts) const {
    return amount_for_event(profile_.selection(), amounts, event_);
  }

  bool reaches(const Amounts& amounts, double threshold) const {
    const Amount part = amount(amounts);
    return part.samples > 0 && percent(part, whole_) >= threshold;
  }

  bool is_drawn(uint32_t node) const { return reaches(graph_.nodes[node].row.total, threshold_); }

  // The colour follows the total, and the size the function's own share.
  std::string function_statement(uint32_t node) const {
    const FlatRow& row = graph_.nodes[node].row;
    const Amount self = amount(row.self);
    const Amount total = amount(row.total);
    const std::string& name = profile_.name(row.function);
    return fmt::format(
        "  n{} [label=\"{}\\n{}\\n{:.2f}% total, {:.2f}% self\", tooltip=\"{}\", "
        "fillcolor=\"0.06 {:.2f} 1\", fontsize={:.0f}, self_samples={}, total_samples={}];\n",
        node, dot_text(name, 60),
        dot_text(image_name(profile_.image_of(row.function), long_names_), 200),
        percent(total, whole_), percent(self, whole_), dot_text(name, 1000),
        0.06 * std::sqrt(percent(total, whole_)), 10 + 1.4 * std::sqrt(percent(self, whole_)),
        self.samples, total.samples);
  }

  std::string call_statements(uint32_t node) const {
    std::string statements;
    for (const CallGraph::Call& call : graph_.nodes[node].callees) {
      if (call.is_self || !is_drawn(call.node)) continue;
      if (!reaches(call.amounts, threshold_ * kDotCallFraction)) continue;
      const Amount part = amount(call.amounts);
      const double share = percent(part, whole_);
      statements +=
          fmt::format("  n{} -> n{} [label=\" {:.2f}%\", penwidth={:.1f}, samples={}];\n", node,
                      call.node, share, 0.6 + std::min(share, 100.0) / 25, part.samples);
    }
    return statements;
  }

  const ResolvedProfile& profile_;
  MetricId event_;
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
          .needs = {.callers = true}};
}

}  // namespace op
