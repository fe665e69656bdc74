#include "libpp/compare/gate.h"

#include "libop/base/text.h"
#include "libop/session/metrics/run_outcome.h"

namespace op {

std::vector<WatchedCost> watched_costs(const Diff& diff) {
  for (const Side* side : {&diff.before, &diff.after}) {
    for (const RunInfo& run : side->runs.described) {
      if (counter(run.ledger.incidents, kFailedRuns) == 0) continue;
      fail("--fail-above cannot judge {}, whose command failed; record it again",
           printable(side->label));
    }
  }
  std::vector<WatchedCost> costs = {{"the whole program", whole_change(diff)}};
  if (!diff.named.empty()) {
    for (const ChangeRow& row : function_changes(diff).rows) {
      costs.push_back({diff.functions.pairs[row.function].name, row.total});
    }
  }
  return costs;
}

}  // namespace op
