#include "libpp/compare/changes.h"

#include <absl/container/flat_hash_map.h>

#include <algorithm>
#include <tuple>

#include "libpp/compare/cost_tally.h"
#include "libpp/report/views/call_paths.h"

namespace op {
namespace {

Estimate whole_estimate(const Side& side) {
  std::vector<Amount> by_run(side.runs.divisors.size());
  for (const auto& [sample_class, amount] : side.profile.totals()) {
    by_run[side.runs.of_class[sample_class]] += amount;
  }
  RunTally tally(side.runs);
  for (uint32_t run = 0; run < by_run.size(); ++run) tally.add(0, run, by_run[run]);
  return tally.estimate(0);
}

CallPaths paths_run_by_run(const Side& side) {
  CallPaths paths = build_call_paths(side.profile);
  std::ranges::stable_sort(paths.roots, {}, [&](const CallPaths::Root& root) {
    return side.runs.of_class[root.sample_class];
  });
  return paths;
}

CostTally tally_functions(const Side& side, const SidePairs& pairs, size_t pair_count) {
  CostTally tally(side);
  const CallPaths paths = paths_run_by_run(side);
  std::vector<uint32_t> times_on_stack(pair_count);
  for (const CallPaths::Root& root : paths.roots) {
    const uint32_t run = side.runs.of_class[root.sample_class];
    paths.walk(
        root.node,
        [&](PathId id) {
          const CallPaths::Node& node = paths.nodes[id];
          const PairId pair = pairs.of_function[node.function];
          tally.self.add(pair, run, node.self);
          if (times_on_stack[pair]++ == 0) tally.total.add(pair, run, node.total);
          return true;
        },
        [&](PathId id) { --times_on_stack[pairs.of_function[paths.nodes[id].function]]; });
  }
  return tally;
}

// The call paths of both sides as one forest.
class JointTree {
 public:
  explicit JointTree(const Diff& diff) : diff_(diff) {}

  CostTally tally(const Side& side, const SidePairs& pairs) {
    CostTally tally(side);
    const CallPaths paths = paths_run_by_run(side);
    // By path. It stays kNoPath above the functions that -i names.
    std::vector<uint32_t> joint(paths.nodes.size(), kNoPath);
    for (const CallPaths::Root& root : paths.roots) {
      const uint32_t run = side.runs.of_class[root.sample_class];
      const auto enter = [&](PathId id) {
        const CallPaths::Node& node = paths.nodes[id];
        const PairId pair = pairs.of_function[node.function];
        uint32_t parent = joint[node.parent];
        if (parent == kNoPath) {
          if (!diff_.named.empty() && !diff_.named[pair]) return true;
          parent = child(kNoPath, pairs.of_application[root.application]);
          tally.total.add(parent, run, node.total);
        } else if (is_own_part(side.profile, paths.nodes[node.parent], node, pairs)) {
          joint[id] = parent;
          tally.self.add(parent, run, node.self);
          return true;
        }
        joint[id] = child(parent, pair);
        tally.self.add(joint[id], run, node.self);
        tally.total.add(joint[id], run, node.total);
        return true;
      };
      paths.walk(root.node, enter, [](PathId /*id*/) {});
    }
    return tally;
  }

  std::vector<ChangeRow> rows(const CostTally& before, const CostTally& after) && {
    index_ = {};
    std::vector<uint32_t> order(rows_.size());
    for (uint32_t id = 0; id < order.size(); ++id) order[id] = id;
    judge_rows(diff_, before, after, order, rows_);

    // Siblings lie together, the last to be shown first, as the stack below needs them.
    const auto parent_of = [&](uint32_t id) { return parents_[id]; };
    std::ranges::sort(order, {}, [&](uint32_t id) {
      return std::tuple(parents_[id], std::abs(rows_[id].total.difference()), rows_[id].total.after,
                        ~id);
    });
    std::vector<uint32_t> waiting;
    const auto push_children = [&](uint32_t parent) {
      auto at = std::ranges::lower_bound(order, parent, {}, parent_of);
      for (; at != order.end() && parents_[*at] == parent; ++at) waiting.push_back(*at);
    };
    std::vector<ChangeRow> sorted;
    sorted.reserve(rows_.size());
    for (push_children(kNoPath); !waiting.empty();) {
      const uint32_t id = waiting.back();
      waiting.pop_back();
      sorted.push_back(rows_[id]);
      push_children(id);
    }
    return sorted;
  }

 private:
  // When f calls f.part.0, that is no recursion, and the other build may have only f.
  static bool is_own_part(const ResolvedProfile& profile, const CallPaths::Node& caller,
                          const CallPaths::Node& callee, const SidePairs& pairs) {
    return caller.function != callee.function &&
           pairs.of_function[caller.function] == pairs.of_function[callee.function] &&
           profile.function(callee.function).name.find(".part.") != std::string::npos;
  }

  uint32_t child(uint32_t parent, PairId function) {
    const auto [entry, is_new] = index_.try_emplace(std::pair(parent, function), rows_.size());
    if (is_new) {
      const uint32_t depth = parent == kNoPath ? 0 : rows_[parent].depth + 1;
      rows_.push_back({.function = function, .depth = depth});
      parents_.push_back(parent);
    }
    return entry->second;
  }

  const Diff& diff_;
  std::vector<ChangeRow> rows_;
  std::vector<uint32_t> parents_;
  absl::flat_hash_map<std::pair<uint32_t, PairId>, uint32_t> index_;
};

}  // namespace

Change whole_change(const Diff& diff) {
  return diff.noise().judge(whole_estimate(diff.before), whole_estimate(diff.after), diff.risk());
}

ChangeTable function_changes(const Diff& diff) {
  return function_changes(diff, diff.named);
}

ChangeTable function_changes(const Diff& diff, const std::vector<bool>& named) {
  const std::vector<FunctionPair>& pairs = diff.functions.pairs;
  const CostTally before = tally_functions(diff.before, diff.functions.before, pairs.size());
  const CostTally after = tally_functions(diff.after, diff.functions.after, pairs.size());
  ChangeTable table;
  std::vector<PairId> listed;
  for (PairId id = 0; id < pairs.size(); ++id) {
    if (!named.empty() && !named[id]) continue;
    if (before.total.estimate(id).mean + after.total.estimate(id).mean == 0) continue;
    listed.push_back(id);
    table.rows.push_back({.function = id});
  }
  judge_rows(diff, before, after, listed, table.rows);
  std::ranges::sort(table.rows, {}, [&](const ChangeRow& row) {
    return std::tuple(-std::abs(row.self.difference()), -std::abs(row.total.difference()),
                      -row.total.after, row.function);
  });
  return table;
}

ChangeTable tree_changes(const Diff& diff) {
  JointTree tree(diff);
  const CostTally before = tree.tally(diff.before, diff.functions.before);
  const CostTally after = tree.tally(diff.after, diff.functions.after);
  return {.view = ChangeTable::View::tree, .rows = std::move(tree).rows(before, after)};
}

}  // namespace op
