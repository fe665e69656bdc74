#pragma once

#include <cmath>
#include <cstddef>
#include <map>
#include <utility>

namespace op {

// What one side's runs say of one cost, in the metric's unit for each run, second or unit of work.
struct Estimate {
  double mean = 0;
  double spread_variance = 0;    // of the mean, from the runs; 0 if there is only one
  double sampling_variance = 0;  // of the mean, were samples taken at random moments
};

// What all the estimates of one side have in common.
struct Precision {
  size_t runs = 1;
  double one_sample = 0;  // what a sample adds to a mean; 0 if the metric is exact
};

// Where intervals come from.
enum class NoiseBasis {
  runs,
  runs_of_one_side,  // the other has one run, which is taken to vary as much
  sampling,
  none,  // one run each of an exact metric
};

struct Change {
  double before = 0;
  double after = 0;
  double margin = 0;  // half the width of the confidence interval of difference()

  double difference() const { return after - before; }
  // Whether the interval leaves out zero. The last term allows for rounding.
  bool significant() const { return std::abs(difference()) > margin + 1e-12 * before; }
  // Whether all of the interval lies above a rise of `percent`.
  bool rises_above(double percent) const {
    return significant() && difference() - margin > before * percent / 100;
  }
};

// Gives changes their confidence intervals.
class NoiseModel {
 public:
  NoiseModel(Precision before, Precision after) : before_(before), after_(after) {}

  NoiseBasis basis() const;
  // `risk` is the chance that the interval misses the true change.
  Change judge(const Estimate& before, const Estimate& after, double risk);

 private:
  Precision before_;
  Precision after_;
  std::map<std::pair<int, double>, double> critical_values_;
};

// The part of a table's `risk` that one of its `costs` may take, if it has `share` of their sum.
// The parts add up to no more than the whole, so all the intervals hold at once. Half is dealt
// evenly and half by size, so that a thousand tiny functions do not blur the few that matter.
double part_of_risk(double risk, size_t costs, double share);

// The size that Student's t exceeds with probability `risk`. 0 degrees of freedom stand for
// infinitely many, which is the normal distribution.
double critical_value(int degrees_of_freedom, double risk);

}  // namespace op
