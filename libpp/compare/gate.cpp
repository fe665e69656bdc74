#include "libpp/compare/gate.h"

namespace op {

std::vector<Regression> find_regressions(const Diff& diff, double limit_percent) {
  std::vector<Regression> costs = {{"the whole program", whole_change(diff)}};
  if (!diff.named.empty()) {
    for (const ChangeRow& row : function_changes(diff).rows) {
      costs.push_back({diff.functions.pairs[row.function].name, row.total});
    }
  }
  std::erase_if(costs,
                [&](const Regression& cost) { return !cost.change.rises_above(limit_percent); });
  return costs;
}

}  // namespace op
