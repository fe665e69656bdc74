#pragma once

#include <vector>

#include "libpp/report/views/flat_report.h"

namespace op {

// Who calls whom. A call counts once for each sample that has it on the stack, however often it
// recurs there; the arcs of a legacy session are as OProfile stored them.
struct CallGraph {
  struct Call {
    uint32_t node = 0;     // the other end
    bool is_self = false;  // the entry among the callees that repeats the function's own samples
    const Amounts* amounts = nullptr;  // within the graph
  };
  struct Node {
    FlatRow row;                // its `total` is always filled in
    std::vector<Call> callers;  // ascending
    std::vector<Call> callees;  // descending
    Amounts caller_sum;         // both before the threshold
    Amounts callee_sum;
  };

  std::vector<Node> nodes;       // every function on a stack
  std::vector<uint32_t> blocks;  // the nodes that pass -i, -e and the threshold, in order
  Amounts totals;                // of the self samples of the functions that pass -i and -e
  std::vector<Amounts> calls;    // each serves both of its ends

  CallGraph() = default;
  CallGraph(CallGraph&&) = default;  // a copy would point into the original
};

// `profile` must have been resolved with `callers`. The threshold drops blocks by their self share,
// or by their total if `inclusive`, and calls by their share within the group.
CallGraph build_call_graph(const ResolvedProfile& profile, const FlatOptions& options);

}  // namespace op
