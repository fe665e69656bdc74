#include "libpp/output/pictures/flamegraph.h"

#include <fmt/format.h>

#include <functional>

#include "libop/base/checksum.h"
#include "libop/base/text.h"
#include "libop/session/image_traits.h"
#include "libpp/output/parts.h"
#include "libpp/output/pictures/flame_svg.h"
#include "libpp/output/waiting/state_tones.h"
#include "libpp/report/heading.h"
#include "libpp/report/measure.h"
#include "libpp/select/image_patterns.h"

namespace op {
namespace {

// Warm for programs and violet for the kernel. A name always has the same shade.
std::string flame_colour(const std::string& name, bool is_kernel) {
  const uint64_t shade = checksum(name) % 64;
  if (is_kernel) {
    return fmt::format("#{:02x}{:02x}ee", 170 + shade / 2, 155 + shade / 2);
  }
  return fmt::format("#fa{:02x}{:02x}", 140 + shade, 95 + shade / 3);
}

class ProfileFlames {
 public:
  explicit ProfileFlames(const Report& report)
      : report_(report),
        profile_(report.profile),
        metric_(event_to_draw(report)),
        measure_(profile_.selection().info.metrics[metric_]),
        all_(whole_metric(profile_.selection(), metric_)),
        parts_(parts_of_metric(report, metric_)),
        whole_(all_.of(profile_.totals())),
        tree_(profile_, {.direction = report.request.tree.value_or(TreeDirection::callees),
                         .threshold = report.request.threshold.value_or(kNarrowestFramePercent),
                         .collapse_recursion = report.request.collapse_recursion}) {}

  FlamePicture picture() const {
    const Selection& selection = profile_.selection();
    return {.title = profile_title(selection),
            .captions = {fmt::format("{}, {}", printable(selection.info.metrics[metric_].name),
                                     measure_.in_words(whole_))},
            .legend = legend(),
            .has_outlines = has_states(),
            .has_budget = !report_.request.threshold,
            .remedy = "-t sets another limit",
            .lay_out = std::bind_front(&ProfileFlames::lay_out, this)};
  }

 private:
  // Where a frame is.
  struct Span {
    uint32_t depth = 0;
    uint64_t start_weight = 0;
    Amount amount;
  };

  bool has_states() const { return is_wall_clock(profile_.selection().info.metrics[metric_]); }

  std::vector<FlamePicture::Key> legend() const {
    std::vector<FlamePicture::Key> keys;
    if (!has_states()) return keys;
    for (const StateTone& tone : kStateTones) {
      keys.push_back({std::string(tone.colour), std::string(tone.meaning)});
    }
    return keys;
  }

  void lay_out(double least_percent, const FlameVisitor& visit) const {
    const Span all{0, 0, whole_};
    visit(frame_at(all, "all"));
    if (parts_.empty()) return lay_out_tree(all_, all, least_percent, visit);
    uint64_t start = 0;
    for (const Part& part : parts_) {
      const Span base{1, start, part.of(profile_.totals())};
      if (!is_drawn(base.amount, least_percent)) continue;
      if (visit(frame_at(base, part.label))) lay_out_tree(part, base, least_percent, visit);
      start += base.amount.weight;
    }
  }

  void lay_out_tree(const Part& part, const Span& base, double least_percent,
                    const FlameVisitor& visit) const {
    std::vector<uint64_t> next_start = {base.start_weight};  // by the tree's depth
    const auto add_row = [&](const TreeReport::Row& row) {
      const Amount amount = part.of(row.total);
      if (!is_drawn(amount, least_percent)) return false;
      next_start.resize(row.depth + 2);
      const uint64_t start = next_start[row.depth + 1] = next_start[row.depth];
      next_start[row.depth] += amount.weight;

      FlameFrame frame = frame_at({base.depth + 1 + row.depth, start, amount}, "");
      name_frame(row, frame);
      if (has_states()) {
        const ToneMix mix(profile_.selection(), row.total, part.classes);
        frame.colour = mix.strongest().colour;
        frame.detail += mix.in_words();
      }
      return visit(frame);
    };
    tree_.walk(add_row, parts_.empty() ? std::vector<bool>() : part.classes);
  }

  bool is_drawn(Amount amount, double least_percent) const {
    return amount.samples != 0 && reaches_threshold(percent(amount, whole_), least_percent);
  }

  FlameFrame frame_at(const Span& span, std::string name) const {
    const double share = percent(span.amount, whole_);
    return {.name = std::move(name),
            .detail = fmt::format(" ({}, {:.2f}%)", measure_.in_words(span.amount), share),
            .depth = span.depth,
            .start_percent = percent(span.start_weight, whole_.weight),
            .width_percent = share};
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

  const Report& report_;
  const ResolvedProfile& profile_;
  MetricId metric_;
  Measure measure_;
  Part all_;
  std::vector<Part> parts_;
  Amount whole_;
  TreeReport tree_;
};

void write_flamegraph(const Report& report, OutputStream& out) {
  const ProfileFlames flames(report);
  write_flame_svg(flames.picture(), out, report.notify);
}

}  // namespace

Format flamegraph_format() {
  using namespace flag;
  return {
      .name = "flamegraph",
      .endings = {".svg"},
      .views = {{.view = View::tree,
                 .takes = kInStacks | kTree | kInvertedTree | kCollapse | kThreshold,
                 .write = write_flamegraph}},
      .needs = {.callers = true, .demangling = Demangling::brief, .ending = Ending::coloured_state},
      .merges_rates = true};
}

}  // namespace op
