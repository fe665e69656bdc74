#include <algorithm>
#include <functional>

#include "libop/base/text.h"
#include "libpp/output/changes/change_pictures.h"
#include "libpp/output/changes/change_words.h"
#include "libpp/output/changes/short_pair_names.h"
#include "libpp/output/pictures/flame_svg.h"
#include "libpp/report/heading.h"

namespace op {
namespace {

constexpr char kSelfUpColour[] = "#f4756b";
constexpr char kTotalUpColour[] = "#fbd5d1";
constexpr char kTotalDownColour[] = "#d0e1fa";
constexpr char kSelfDownColour[] = "#6ba6f4";

const char* change_colour(const ChangeRow& row) {
  if (row.self.significant()) return row.self.difference() > 0 ? kSelfUpColour : kSelfDownColour;
  if (!row.total.significant()) return kSvgGrey;
  return row.total.difference() > 0 ? kTotalUpColour : kTotalDownColour;
}

// Code that has gone keeps some room.
double room_for(const ChangeRow& row) {
  return row.total.before + row.total.after;
}

class ChangeFlames {
 public:
  ChangeFlames(const Diff& diff, const ProfileRequest& request)
      : diff_(diff),
        names_(short_pair_names(diff, request)),
        words_(diff),
        whole_(whole_change(diff)),
        rows_(tree_changes(diff).rows) {
    size_t applications = 0;
    for (const ChangeRow& row : rows_) {
      if (row.depth != 0) continue;
      room_ += room_for(row);
      ++applications;
    }
    shows_applications_ = applications > 1;
  }

  FlamePicture picture() const {
    FlamePicture picture{
        .title = profile_title(diff_.after.profile.selection()),
        .captions = {"Whole program: " + words_.sentence(whole_),
                     "Before: " + describe_side(diff_.before),
                     "After:  " + describe_side(diff_.after),
                     describe_costs(diff_) +
                         " A frame's width is its total before plus its total after.",
                     describe_noise(diff_)},
        .legend = {{kSelfUpColour, "self cost up"},
                   {kTotalUpColour, "only total up"},
                   {kSvgGrey, "within noise"},
                   {kTotalDownColour, "only total down"},
                   {kSelfDownColour, "self cost down"}},
        .has_outlines = true,
        .remedy = "-i draws fewer functions larger",
        .lay_out = std::bind_front(&ChangeFlames::lay_out, this)};
    for (const std::string& doubt : diff_.doubts) picture.captions.push_back(printable(doubt));
    return picture;
  }

 private:
  void lay_out(double least_percent, const FlameVisitor& visit) const {
    visit({.name = "all",
           .detail = "\nWhole program: " + words_.sentence(whole_),
           .colour = change_colour({.total = whole_})});
    std::vector<double> next_start(1);  // by depth; it ends at the first that is not wanted
    for (const ChangeRow& row : rows_) {
      if (row.depth >= next_start.size()) continue;
      next_start.resize(row.depth + 1);
      const double start = next_start.back();
      const double width = 100 * room_for(row) / room_;
      if (width < std::max(least_percent, kNarrowestFramePercent)) continue;
      next_start.back() += width;
      const bool is_implied = row.depth == 0 && !shows_applications_;
      if (is_implied || visit(frame_of(row, start, width))) next_start.push_back(start);
    }
  }

  FlameFrame frame_of(const ChangeRow& row, double start, double width) const {
    return {.name = printable(names_[row.function]),
            .detail = fmt::format(
                "\nTotal: {}\nSelf: {}", words_.sentence(row.total),
                row.self.before + row.self.after > 0 ? words_.sentence(row.self) : "none"),
            .colour = change_colour(row),
            .depth = row.depth + (shows_applications_ ? 1 : 0),
            .start_percent = start,
            .width_percent = width};
  }

  const Diff& diff_;
  std::vector<std::string> names_;  // by pair
  CostWords words_;
  Change whole_;
  std::vector<ChangeRow> rows_;
  double room_ = 0;
  bool shows_applications_ = false;
};

}  // namespace

void write_changes_flamegraph(const DiffReport& report, OutputStream& out) {
  const ChangeFlames flames(report.diff, report.request.options.profile);
  write_flame_svg(flames.picture(), out, report.notify);
}

}  // namespace op
