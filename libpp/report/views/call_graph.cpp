#include "libpp/report/views/call_graph.h"

#include <absl/container/flat_hash_set.h>

#include <algorithm>
#include <utility>

#include "libpp/report/counted_code.h"
#include "libpp/report/views/row_table.h"

namespace op {
namespace {

class CallGraphBuilder {
 public:
  CallGraphBuilder(const ResolvedProfile& profile, const FlatOptions& options)
      : profile_(profile), options_(options), table_(profile) {}

  CallGraph build() && {
    add_stacks();
    add_arcs();
    index_.clear();
    graph_.nodes.reserve(table_.rows().size());
    for (FlatRow& row : std::exchange(table_.rows(), {}))
      graph_.nodes.push_back({.row = std::move(row)});
    const std::vector<uint32_t> rank = choose_blocks();
    link_nodes();
    for (CallGraph::Node& node : graph_.nodes) arrange_calls(node, rank);
    return std::move(graph_);
  }

 private:
  using Edge = std::pair<uint32_t, uint32_t>;  // the rows of a caller and its callee
  // Hashes and compares edges by their numbers, so that an entry of the index takes four bytes.
  struct ByEnds {
    size_t operator()(uint32_t edge) const { return absl::Hash<Edge>()((*edges)[edge]); }
    bool operator()(uint32_t a, uint32_t b) const { return (*edges)[a] == (*edges)[b]; }
    const std::vector<Edge>* edges;
  };

  // Indexes both `edges_` and the graph's `calls`.
  uint32_t edge_of(uint32_t caller, uint32_t callee) {
    edges_.emplace_back(caller, callee);
    const auto [edge, is_new] = index_.insert(edges_.size() - 1);
    if (is_new) {
      graph_.calls.emplace_back();
    } else {
      edges_.pop_back();
    }
    return *edge;
  }

  void add_stacks() {
    const CallPaths paths = build_call_paths(profile_);
    const std::vector<uint32_t> rows = table_.add_paths(paths);
    // Pages that are never used cost nothing, and growing would hold two copies.
    graph_.calls.reserve(paths.nodes.size());
    edges_.reserve(paths.nodes.size());
    std::vector<uint32_t> times_on_stack(paths.nodes.size());  // by edge
    std::vector<uint32_t> open_edges;
    for (const CallPaths::Root& root : paths.roots) {
      const bool is_exact = counts_calls(metric_of_class(profile_.selection(), root.sample_class));
      paths.walk(
          root.node,
          [&](PathId id) {
            const CallPaths::Node& node = paths.nodes[id];
            if (node.parent == root.node) return true;
            const uint32_t edge = open_edges.emplace_back(edge_of(rows[node.parent], rows[id]));
            if (times_on_stack[edge]++ == 0 || is_exact) {
              graph_.calls[edge].add(root.sample_class, is_exact ? node.self : node.total);
            }
            return true;
          },
          [&](PathId id) {
            if (paths.nodes[id].parent == root.node) return;
            --times_on_stack[open_edges.back()];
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
      const uint32_t edge = edge_of(caller, callee);
      graph_.calls[edge].add(sample_class, amount);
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
    for (const CallGraph::Node& node : graph_.nodes) {
      if (profile_.is_listed(node.row.function)) graph_.totals += node.row.self;
    }
    if (options_.inclusive) graph_.totals = profile_.totals();
    const auto row_at = [&](size_t node) { return RowRef{&profile_, &graph_.nodes[node].row}; };
    const std::vector<uint32_t> order = sorted_order(graph_.nodes.size(), row_at, options_);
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

  // The calls of a function are none that it made. If any were counted, the edges are followed by
  // what each node has besides.
  bool add_own_costs() {
    const Selection& selection = profile_.selection();
    if (std::ranges::none_of(selection.info.metrics, counts_calls)) return false;
    for (const CallGraph::Node& node : graph_.nodes) {
      Amounts& own = graph_.calls.emplace_back();
      for (const auto& [id, amount] : node.row.self) {
        if (!counts_calls(metric_of_class(selection, id))) own.add(id, amount);
      }
    }
    return true;
  }

  void link_nodes() {
    std::vector<CallGraph::Node>& nodes = graph_.nodes;
    std::vector<uint32_t> callers(nodes.size());
    std::vector<uint32_t> callees(nodes.size());
    for (const auto& [caller, callee] : edges_) {
      ++callers[callee];
      ++callees[caller];
    }
    const bool has_own_costs = add_own_costs();
    for (uint32_t id = 0; id < nodes.size(); ++id) {
      const Amounts* own = has_own_costs ? &graph_.calls[edges_.size() + id] : &nodes[id].row.self;
      nodes[id].callers.reserve(callers[id]);
      nodes[id].callees.reserve(callees[id] + 1);
      nodes[id].callees.push_back({.node = id, .is_self = true, .amounts = own});
    }
    for (size_t edge = 0; edge < edges_.size(); ++edge) {
      const auto [caller, callee] = edges_[edge];
      nodes[callee].callers.push_back({.node = caller, .amounts = &graph_.calls[edge]});
      nodes[caller].callees.push_back({.node = callee, .amounts = &graph_.calls[edge]});
    }
  }

  void arrange_calls(CallGraph::Node& node, const std::vector<uint32_t>& rank) const {
    using Call = CallGraph::Call;
    const auto arrange = [&](std::vector<Call>& calls, Amounts& sum) {
      for (const Call& call : calls) sum += *call.amounts;
      std::erase_if(calls, [&](const Call& call) {
        return !call.is_self && !call.amounts->reaches(options_.threshold, sum);
      });
      const auto key = [&](const Call& call) {
        return std::tuple(~(*call.amounts)[0].weight, call.is_self, rank[call.node]);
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
  absl::flat_hash_set<uint32_t, ByEnds, ByEnds> index_{0, ByEnds{&edges_}, ByEnds{&edges_}};
  CallGraph graph_;
};

}  // namespace

CallGraph build_call_graph(const ResolvedProfile& profile, const FlatOptions& options) {
  return CallGraphBuilder(profile, options).build();
}

}  // namespace op
