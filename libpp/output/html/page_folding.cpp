#include "libpp/output/html/page_folding.h"

#include <algorithm>
#include <functional>

namespace op {

PageFolding::PageFolding(const ResolvedProfile& profile) {
  const Profile& tables = profile.profile();
  std::vector<double> wholes(profile.selection().info.metrics.size());
  for (const Count& count : tables.counts)
    wholes[count.metric] += static_cast<double>(count.weight);

  std::vector<double> stacks(tables.stacks.size());
  std::vector<double> functions(profile.function_count());
  for (const Count& count : tables.counts) {
    if (count.weight == 0) continue;  // the whole of its metric may be 0 too
    const double share = static_cast<double>(count.weight) / wholes[count.metric];
    stacks[count.stack] += share;
    functions[profile.leaf_function(count)] += share;
  }
  for (size_t id = stacks.size(); id-- > 0;) {
    if (const StackId parent = tables.stacks[id].parent; !is_root(parent))
      stacks[parent] += stacks[id];
  }
  stack_shares_.assign(stacks.begin(), stacks.end());
  self_shares_.assign(functions.begin(), functions.end());
}

float PageFolding::limit_for(size_t most_stacks) const {
  if (stack_shares_.size() <= most_stacks) return 0;
  std::vector<float> shares = stack_shares_;
  const auto first_folded = shares.begin() + static_cast<ptrdiff_t>(most_stacks);
  std::nth_element(shares.begin(), first_folded, shares.end(), std::greater());
  return *first_folded;
}

}  // namespace op
