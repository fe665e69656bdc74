#pragma once

#include <vector>

#include "libpp/compare/changes.h"

namespace op {

// Adds up the costs of numbered items run by run, without keeping each run's value.
class RunTally {
 public:
  explicit RunTally(const Runs& runs);  // which must outlive it

  // An item's amounts must come with those of one run together.
  void add(size_t item, uint32_t run, Amount amount);
  // A run in which the item had no samples counts as zero.
  Estimate estimate(size_t item) const;

 private:
  struct Sums {
    double weight = 0;
    double squares = 0;   // the sum of weight^2 / divisor, over the runs before `run`
    double sampling = 0;  // the sum of the samples' squared weights
    double in_run = 0;
    uint32_t run = 0;
  };

  double squares_of(const Sums& sums) const;  // with the last run

  const Runs& runs_;
  double divisors_;
  std::vector<Sums> sums_;
};

// The self and total costs of one side's rows.
struct CostTally {
  explicit CostTally(const Side& side) : self(side.runs), total(side.runs) {}

  RunTally self;
  RunTally total;
};

// Gives each row its costs and intervals. `items` has each row's number in the tallies.
void judge_rows(const Diff& diff, const CostTally& before, const CostTally& after,
                const std::vector<uint32_t>& items, std::vector<ChangeRow>& rows);

}  // namespace op
