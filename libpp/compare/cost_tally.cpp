#include "libpp/compare/cost_tally.h"

#include <algorithm>

namespace op {

RunTally::RunTally(const Runs& runs) : runs_(runs), divisors_(runs.sum_of_divisors()) {}

void RunTally::add(size_t item, uint32_t run, Amount amount) {
  if (amount.samples == 0) return;
  if (item >= sums_.size()) sums_.resize(item + 1);
  Sums& sums = sums_[item];
  if (sums.run != run) {
    sums.squares = squares_of(sums);
    sums.in_run = 0;
    sums.run = run;
  }
  const auto weight = static_cast<double>(amount.weight);
  sums.weight += weight;
  sums.in_run += weight;
  sums.sampling += weight * weight / static_cast<double>(amount.samples);
}

double RunTally::squares_of(const Sums& sums) const {
  return sums.squares + sums.in_run * sums.in_run / runs_.divisors[sums.run];
}

// A run counts in proportion to its divisor, so a long one says more than a short one.
Estimate RunTally::estimate(size_t item) const {
  if (item >= sums_.size()) return {};
  const Sums& sums = sums_[item];
  const double mean = sums.weight / divisors_;
  // The sum over all runs of divisor * (weight / divisor - mean)^2.
  const double residuals = std::max(squares_of(sums) - mean * sums.weight, 0.0);
  const auto runs = static_cast<double>(runs_.divisors.size());
  return {.mean = mean,
          .spread_variance = runs > 1 ? residuals / (runs - 1) / divisors_ : 0,
          .sampling_variance = sums.sampling / (divisors_ * divisors_)};
}

void judge_rows(const Diff& diff, const CostTally& before, const CostTally& after,
                const std::vector<uint32_t>& items, std::vector<ChangeRow>& rows) {
  struct Cost {
    Estimate before;
    Estimate after;

    double size() const { return before.mean + after.mean; }
  };
  // A row whose self cost is nothing, or is all of its total, has only one cost to get wrong.
  const auto for_each_cost = [&](const auto& visit) {
    for (size_t i = 0; i < rows.size(); ++i) {
      const Cost self{before.self.estimate(items[i]), after.self.estimate(items[i])};
      const Cost total{before.total.estimate(items[i]), after.total.estimate(items[i])};
      if (self.size() > 0) visit(self, rows[i].self);
      if (total.size() > self.size()) {
        visit(total, rows[i].total);
      } else {
        rows[i].total = rows[i].self;
      }
    }
  };
  size_t costs = 0;
  double sum = 0;
  for_each_cost([&](const Cost& cost, Change& /*change*/) {
    ++costs;
    sum += cost.size();
  });
  NoiseModel noise = diff.noise();
  for_each_cost([&](const Cost& cost, Change& change) {
    change =
        noise.judge(cost.before, cost.after, part_of_risk(diff.risk(), costs, cost.size() / sum));
  });
}

}  // namespace op
