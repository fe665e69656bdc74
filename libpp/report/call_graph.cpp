#include "libpp/report/call_graph.h"

#include <algorithm>

#include "libpp/report/row_table.h"

namespace op {
namespace {

class CallGraphBuilder {
 public:
  CallGraphBuilder(const ResolvedProfile& profile, const FlatOptions& options)
      : profile_(profile), options_(options), table_(profile) {}

  CallGraph build() && {
    add_stacks();
    add_arcs();
    graph_.nodes.reserve(table_.rows().size());
    for (FlatRow& row : table_.rows()) graph_.nodes.push_back({.row = std::move(row)});
    const std::vector<uint32_t> rank = choose_blocks();
    link_nodes();
    for (CallGraph::Node& node : graph_.nodes) arrange_calls(node, rank);
    return std::move(graph_);
  }

 private:
  struct Edge {
    uint32_t caller = 0;
    uint32_t callee = 0;
    uint32_t times_on_stack = 0;
    Amounts amounts;
  };

  uint32_t edge_of(uint32_t caller, uint32_t callee) {
    const auto [entry, is_new] = index_.try_emplace(uint64_t{caller} << 32 | callee, edges_.size());
    if (is_new) edges_.push_back({.caller = caller, .callee = callee});
    return entry->second;
  }

  void add_stacks() {
    const CallPaths paths = build_call_paths(profile_);
    const std::vector<uint32_t> rows = table_.add_paths(paths);
    std::vector<uint32_t> open_edges;
    for (const CallPaths::Root& root : paths.roots) {
      paths.walk(
          root.node,
          [&](PathId id) {
            const CallPaths::Node& node = paths.nodes[id];
            if (node.parent == root.node) return true;
            open_edges.push_back(edge_of(rows[node.parent], rows[id]));
            Edge& edge = edges_[open_edges.back()];
            if (edge.times_on_stack++ == 0) edge.amounts.add(root.sample_class, node.total);
            return true;
          },
          [&](PathId id) {
            if (paths.nodes[id].parent == root.node) return;
            --edges_[open_edges.back()].times_on_stack;
            open_edges.pop_back();
          });
    }
  }

  void add_arcs() {
    const Selection& selection = profile_.selection();
    for (const Arc& arc : selection.profile.arcs) {
      const ImageId application = selection.profile.contexts[arc.context].application;
      const uint32_t caller = table_.row_of(application, profile_.sites(arc.caller)[0].function);
      const uint32_t callee = table_.row_of(application, profile_.sites(arc.callee)[0].function);
      const ClassId sample_class = selection.class_of(arc.metric, arc.context);
      const uint64_t period = std::max<uint64_t>(selection.info.metrics[arc.metric].count, 1);
      const Amount amount{arc.samples, arc.samples * period};
      edges_[edge_of(caller, callee)].amounts.add(sample_class, amount);
      if (caller == callee) continue;

      // Arcs cannot tell how often mutual recursion counted one sample, only that it was too often.
      Amounts& total = table_.rows()[caller].total;
      const Amount all = profile_.totals()[sample_class];
      const Amount so_far = total[sample_class];
      total.add(sample_class, {std::min(amount.samples, all.samples - so_far.samples),
                               std::min(amount.weight, all.weight - so_far.weight)});
    }
  }

  // Gives each node's place in the order, for breaking ties among calls.
  std::vector<uint32_t> choose_blocks() {
    std::vector<RowRef> refs;
    for (const CallGraph::Node& node : graph_.nodes) {
      refs.push_back({&profile_, &node.row});
      if (profile_.is_listed(node.row.function)) graph_.totals += node.row.self;
    }
    if (options_.inclusive) graph_.totals = profile_.totals();
    const std::vector<uint32_t> order = sorted_order(refs, options_);
    std::vector<uint32_t> rank(order.size());
    for (uint32_t place = 0; place < order.size(); ++place) {
      rank[order[place]] = place;
      const FlatRow& row = graph_.nodes[order[place]].row;
      if (profile_.is_listed(row.function) &&
          (options_.inclusive ? row.total : row.self).reaches(options_.threshold, graph_.totals)) {
        graph_.blocks.push_back(order[place]);
      }
    }
    return rank;
  }

  void link_nodes() {
    for (const Edge& edge : edges_) {
      graph_.nodes[edge.callee].callers.push_back({edge.caller, edge.amounts});
      graph_.nodes[edge.caller].callees.push_back({edge.callee, edge.amounts});
    }
    for (uint32_t id = 0; id < graph_.nodes.size(); ++id) {
      graph_.nodes[id].callees.push_back({id, graph_.nodes[id].row.self, /*is_self=*/true});
    }
  }

  void arrange_calls(CallGraph::Node& node, const std::vector<uint32_t>& rank) const {
    using Call = CallGraph::Call;
    const auto arrange = [&](std::vector<Call>& calls, Amounts& sum) {
      for (const Call& call : calls) sum += call.amounts;
      std::erase_if(calls, [&](const Call& call) {
        return !call.is_self && !call.amounts.reaches(options_.threshold, sum);
      });
      const auto key = [&](const Call& call) {
        return std::tuple(~call.amounts[0].weight, call.is_self, rank[call.node]);
      };
      std::sort(calls.begin(), calls.end(),
                [&](const Call& a, const Call& b) { return key(a) < key(b); });
    };
    arrange(node.callees, node.callee_sum);
    arrange(node.callers, node.caller_sum);
    std::reverse(node.callers.begin(), node.callers.end());
  }

  const ResolvedProfile& profile_;
  const FlatOptions& options_;
  RowTable table_;
  std::vector<Edge> edges_;
  absl::flat_hash_map<uint64_t, uint32_t> index_;
  CallGraph graph_;
};

}  // namespace

CallGraph build_call_graph(const ResolvedProfile& profile, const FlatOptions& options) {
  return CallGraphBuilder(profile, options).build();
}

}  // namespace op
