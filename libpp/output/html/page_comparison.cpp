#include "libpp/output/html/page_comparison.h"

#include <cmath>
#include <map>

#include "libpp/output/changes/change_words.h"

namespace op {
namespace {

// Sampling error grows as the root of a cost, and the rest of the noise no slower. So a margin that
// shrinks as the root is wide enough for any part of the cost.
double noise_of(const Change& change) {
  return change.significant() ? change.margin / std::sqrt(change.before + change.after)
                              : kWithinNoise;
}

}  // namespace

PageComparison compare_for_page(const Diff& diff) {
  PageComparison comparison{.per = per_words(diff.per),
                            .scale_before = diff.before.scale(),
                            .scale_after = diff.after.scale(),
                            .whole = whole_change(diff),
                            .named = diff.named};
  comparison.whole_noise = noise_of(comparison.whole);
  comparison.self_noise.assign(diff.functions.pairs.size(), kWithinNoise);
  comparison.total_noise = comparison.self_noise;
  for (const ChangeRow& row : function_changes(diff, {}).rows) {
    comparison.self_noise[row.function] = noise_of(row.self);
    comparison.total_noise[row.function] = noise_of(row.total);
  }
  return comparison;
}

void keep_one_listing_a_pair(const Diff& diff, PageListings& listings) {
  const std::vector<PairId>& pairs = diff.functions.after.of_function;
  std::map<PairId, FunctionId> longest;
  for (const auto& [function, listing] : listings) {
    FunctionId& best = longest.try_emplace(pairs[function], function).first->second;
    if (listing.instructions.size() > listings.at(best).instructions.size()) best = function;
  }
  std::erase_if(listings,
                [&](const auto& entry) { return longest[pairs[entry.first]] != entry.first; });
}

}  // namespace op
