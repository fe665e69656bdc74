#include <absl/strings/str_join.h>

#include <algorithm>
#include <map>
#include <numeric>

#include "libop/base/text.h"
#include "libpp/compare/changes.h"
#include "libpp/compare/cost_tally.h"

namespace op {
namespace {

PairId only_named_function(const Diff& diff) {
  constexpr size_t kMostListed = 8;
  std::vector<std::string> names;
  PairId only = 0;
  for (PairId id = 0; id < diff.named.size() && names.size() < kMostListed; ++id) {
    if (!diff.named[id]) continue;
    const FunctionPair& pair = diff.functions.pairs[id];
    names.push_back(printable(fmt::format("{} in {}", pair.name, pair.image)));
    only = id;
  }
  if (names.size() != 1) {
    fail("--lines is for one function, but these fit: {}", absl::StrJoin(names, "; "));
  }
  return only;
}

// The lines of one function on both sides.
class LineTable {
 public:
  LineTable(const Diff& diff, PairId function) : diff_(diff), function_(function) {}

  CostTally tally(const Side& side, const SidePairs& pairs, SourceLine LinePair::*numbering) {
    const Profile& profile = side.profile.profile();
    const SourceLine start = find_start(side.profile, pairs);
    const auto run_of = [&](const Count* count) {
      return side.runs.of_class[side.profile.selection().class_of(*count)];
    };
    std::vector<const Count*> counts;
    for (const Count& count : profile.counts) counts.push_back(&count);
    std::ranges::sort(counts, {}, run_of);

    CostTally tally(side);
    std::vector<uint32_t> on_stack;
    for (const Count* count : counts) {
      on_stack.clear();
      for (StackId id = count->stack; !is_root(id); id = profile.stacks[id].parent) {
        const size_t deeper = on_stack.size();
        for (const Site& site : side.profile.sites(profile.stacks[id].frame)) {
          if (pairs.of_function[site.function] != function_) continue;
          on_stack.push_back(row_of(site.line, start, numbering));
        }
        // Code that was inlined at a line is that line's own.
        if (id == count->stack && on_stack.size() > deeper) {
          tally.self.add(on_stack.back(), run_of(count), amount_of(*count));
        }
        if (!diff_.has_stacks) break;
      }
      std::ranges::sort(on_stack);
      on_stack.erase(std::unique(on_stack.begin(), on_stack.end()), on_stack.end());
      for (const uint32_t row : on_stack) tally.total.add(row, run_of(count), amount_of(*count));
    }
    return tally;
  }

  ChangeTable finish(const CostTally& before, const CostTally& after) const {
    std::vector<uint32_t> order(lines_.size());
    std::iota(order.begin(), order.end(), 0);
    std::vector<ChangeRow> rows(lines_.size(), {.function = function_});
    judge_rows(diff_, before, after, order, rows);
    std::ranges::stable_sort(order, {}, [&](uint32_t id) {
      return std::pair(-std::abs(rows[id].self.difference()),
                       -std::abs(rows[id].total.difference()));
    });
    ChangeTable table{.view = ChangeTable::View::lines};
    for (const uint32_t id : order) {
      table.rows.push_back(rows[id]);
      table.lines.push_back(lines_[id]);
    }
    return table;
  }

  // Whether the function is in two different builds.
  bool was_rebuilt() const { return builds_.size() > 1; }

 private:
  SourceLine find_start(const ResolvedProfile& profile, const SidePairs& pairs) {
    SourceLine start;
    for (FunctionId id = 0; id < profile.function_count(); ++id) {
      if (pairs.of_function[id] != function_) continue;
      const Image& image = profile.image_of(id);
      const SourceLine own = profile.location(id);
      if (!own.known()) {
        fail("{} has no line information for {}; build it with -g", printable(image.path),
             printable(profile.name(id)));
      }
      if (!start.known() || own < start) start = own;
      if (std::ranges::count(builds_, image.identity) == 0) builds_.push_back(image.identity);
    }
    return start;
  }

  uint32_t row_of(SourceLine line, SourceLine start, SourceLine LinePair::*numbering) {
    const bool is_own = line.file == start.file;
    const int64_t place = int64_t{line.line} - (is_own ? start.line : 0);
    const std::optional<std::string_view> other_file =
        is_own ? std::nullopt : std::optional(base_name(line.file));
    const auto [entry, is_new] = rows_.try_emplace({other_file, place}, lines_.size());
    if (is_new) lines_.emplace_back();
    lines_[entry->second].*numbering = line;
    return entry->second;
  }

  const Diff& diff_;
  PairId function_;
  std::vector<ImageIdentity> builds_;
  std::vector<LinePair> lines_;
  std::map<std::pair<std::optional<std::string_view>, int64_t>, uint32_t> rows_;
};

}  // namespace

ChangeTable line_changes(const Diff& diff, const Notify& notify) {
  LineTable lines(diff, only_named_function(diff));
  const CostTally before = lines.tally(diff.before, diff.functions.before, &LinePair::before);
  const CostTally after = lines.tally(diff.after, diff.functions.after, &LinePair::after);
  if (lines.was_rebuilt()) {
    notify(
        "Lines are paired by their distance from the function's start. If you added or removed "
        "lines inside it, those below show as one gone and one new.");
  }
  return lines.finish(before, after);
}

}  // namespace op
