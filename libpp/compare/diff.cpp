#include "libpp/compare/diff.h"

#include <algorithm>
#include <future>

#include "libop/base/text.h"
#include "libop/session/processes.h"
#include "libpp/compare/comparable.h"
#include "libpp/compare/stable_names.h"
#include "libpp/report/symbol_patterns.h"
#include "libpp/report/views/call_paths.h"
#include "libpp/select/sessions/rates.h"

namespace op {
namespace {

// Works on both sides at once, unless no thread can be had.
constexpr std::launch kSideBySide = std::launch::async | std::launch::deferred;

struct SelectedSide {
  Selection selection;
  std::vector<std::string> notices;
};

SelectedSide select_side(const SideRequest& side, ProfileRequest request, ResolveOptions resolve) {
  request.select.separate = {dimension::kRun, dimension::kKernel};
  request.select.merge = {dimension::kProcess, dimension::kThread, dimension::kCpu};
  resolve.callers = true;
  SelectedSide selected;
  selected.selection =
      select_to_resolve(side.specification, request, resolve,
                        [&](std::string_view line) { selected.notices.emplace_back(line); });
  merge_rates(selected.selection, resolve.every_reading);
  return selected;
}

// A side that was recorded with and without stacks by turns has none to speak of.
bool has_stacks_throughout(const Selection& selection, const Runs& runs) {
  const auto was_unwound = [](const RunInfo& run) { return run.unwind != UnwindMethod::none; };
  return has_stacks(selection.profile) && (std::ranges::all_of(runs.described, was_unwound) ||
                                           std::ranges::none_of(runs.described, was_unwound));
}

void drop_callers(Selection& selection) {
  for (Stack& stack : selection.profile.stacks) stack.parent = kStackRoot;
}

Per choose_per(const std::optional<Per>& asked, const Selection& after, bool lacks_whole_runs) {
  const Metric& metric = after.info.metrics[after.classes.front().metric];
  const bool is_level = metric.combining == Combining::level;
  if (asked && asked->kind == Per::Kind::second && is_level) {
    fail("{} is a level, which does not grow with time; use --per=run", printable(metric.name));
  }
  return asked.value_or(Per{lacks_whole_runs && !is_level ? Per::Kind::second : Per::Kind::run});
}

// Whether the pattern fits any function of the side. Those that it fits are marked in `named`.
bool mark_named(const std::string& pattern, const Diff& diff, const Side& side,
                const SidePairs& pairs, std::vector<bool>& named) {
  bool found = false;
  for (FunctionId id = kTruncatedFunction + 1; id < side.profile.function_count(); ++id) {
    const Function& function = side.profile.function(id);
    const PairId pair = pairs.of_function[id];
    const Function original{.language = function.language,
                            .name = std::string(without_clone_suffixes(function.name))};
    if (pattern == diff.functions.pairs[pair].name || names_function({pattern}, function) ||
        (original.name != function.name && function.language != Language::go &&
         names_function({pattern}, original))) {
      if (diff.functions.pairs[pair].name == kAllFunctions && pattern != kAllFunctions) {
        fail("only one side has the names of {}, so \"{}\" cannot be compared",
             printable(diff.functions.pairs[pair].image), printable(pattern));
      }
      named[pair] = found = true;
    }
  }
  return found;
}

// A name that fits nothing is an error, since --fail-above would pass it for ever.
std::vector<bool> find_named(const Diff& diff, const std::vector<std::string>& patterns) {
  std::vector<bool> named(patterns.empty() ? 0 : diff.functions.pairs.size());
  for (const std::string& pattern : patterns) {
    const bool before = mark_named(pattern, diff, diff.before, diff.functions.before, named);
    const bool after = mark_named(pattern, diff, diff.after, diff.functions.after, named);
    if (before || after) continue;
    std::vector<std::string> names;
    for (const FunctionPair& pair : diff.functions.pairs) names.push_back(pair.name);
    const std::optional<std::string> meant = nearest(pattern, names);
    fail("no function \"{}\" has samples on either side; {}", printable(pattern),
         meant ? fmt::format("did you mean {}?", printable(*meant))
               : "if it was inlined, add --inline");
  }
  return named;
}

}  // namespace

Diff load_diff(const SideRequests& sides, const DiffOptions& options, const Notify& notify) {
  ProfileRequest request = options.profile;
  request.include_symbols.clear();
  auto selecting = std::async(kSideBySide, select_side, sides.before, request, options.resolve);
  SelectedSide after = select_side(sides.after, request, options.resolve);
  SelectedSide before = selecting.get();
  for (const SelectedSide* side : {&before, &after}) std::ranges::for_each(side->notices, notify);
  std::vector<std::string> doubts;
  const Notify doubt = [&](std::string_view line) { notify(doubts.emplace_back(line)); };
  choose_common_metric(before.selection, after.selection, doubt);

  const auto lacks_whole_runs = [](const Selection& side) {
    return side.time || watches_a_service(side);
  };
  const Per per =
      choose_per(options.per, after.selection,
                 lacks_whole_runs(before.selection) || lacks_whole_runs(after.selection));
  if (per.kind == Per::Kind::run && (before.selection.time || after.selection.time)) {
    doubt("warning: a part of a run that time: selects counts as a whole one.");
  }
  Runs runs_before = find_runs(before.selection, per.kind, per.work_before);
  Runs runs_after = find_runs(after.selection, per.kind, per.work_after);
  const bool stacks_before = has_stacks_throughout(before.selection, runs_before);
  const bool stacks_after = has_stacks_throughout(after.selection, runs_after);
  const bool has_stacks = stacks_before && stacks_after;
  if (stacks_before != stacks_after) {
    notify(
        "warning: only one side has call stacks, so there are no totals, and taking them may have "
        "slowed that side. Record both with -g, or neither.");
  }

  ResolveOptions resolve = options.resolve;
  resolve.callers = true;
  const auto resolve_side = [&](SelectedSide* side) {
    if (!has_stacks) drop_callers(side->selection);
    return ResolvedProfile(std::move(side->selection), request, resolve);
  };
  auto resolving = std::async(kSideBySide, resolve_side, &before);
  ResolvedProfile resolved_after = resolve_side(&after);
  Diff diff{.before = {sides.before.label, resolving.get(), std::move(runs_before)},
            .after = {sides.after.label, std::move(resolved_after), std::move(runs_after)},
            .per = per,
            .has_stacks = has_stacks,
            .confidence_percent = options.confidence_percent};
  warn_of_unlike_sides(diff.before, diff.after, per.kind, doubt);
  const bool is_whole_system = std::ranges::any_of(
      diff.after.runs.described, [](const RunInfo& run) { return run.target == kWholeSystem; });
  diff.functions = pair_functions(diff.before.profile, diff.after.profile, !is_whole_system);
  std::ranges::for_each(diff.functions.warnings, doubt);
  diff.doubts = std::move(doubts);
  diff.named = find_named(diff, options.profile.include_symbols);
  return diff;
}

}  // namespace op
