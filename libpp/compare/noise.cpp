#include "libpp/compare/noise.h"

#include <algorithm>

#include "libop/base/student_t.h"

namespace op {
namespace {

constexpr int kMostDegreesOfFreedom = 200;  // beyond this, t is within 4% of the normal

// The variance of a difference, and how well it is known itself.
struct Uncertainty {
  double variance = 0;
  int degrees_of_freedom = 0;  // 0: exactly
};

double squared(double value) {
  return value * value;
}

// Runs that agree to the sample do not show that the cost is known to less than a sample.
double variance_between_runs(const Estimate& estimate, Precision precision) {
  return std::max(estimate.spread_variance,
                  squared(precision.one_sample) * static_cast<double>(precision.runs));
}

// Rounded down, which makes up for the boldness of Welch's test on very few runs.
int whole_degrees(double degrees) {
  return static_cast<int>(std::clamp<double>(degrees + 1e-6, 1, kMostDegreesOfFreedom));
}

// Welch's, which lets one side vary more than the other.
Uncertainty from_runs(double first, size_t first_runs, double second, size_t second_runs) {
  if (first + second == 0) return {};
  const double doubt = squared(first) / static_cast<double>(first_runs - 1) +
                       squared(second) / static_cast<double>(second_runs - 1);
  return {first + second, whole_degrees(squared(first + second) / doubt)};
}

// The lone run varies as one of the others does, and by whatever sampling error it has beyond
// theirs.
Uncertainty from_runs_of_one(const Estimate& several, Precision precision, const Estimate& lone) {
  const auto runs = static_cast<double>(precision.runs);
  const double excess = std::max(0.0, lone.sampling_variance - several.sampling_variance * runs);
  return {variance_between_runs(several, precision) * (1 + runs) + excess, whole_degrees(runs - 1)};
}

// A side that was sampled rarely may have no samples, and so no variance of its own, where the
// other has many. What both would vary by if nothing had changed covers that.
Uncertainty from_sampling(const Estimate& before, double before_sample, const Estimate& after,
                          double after_sample) {
  return {std::max(before.sampling_variance + after.sampling_variance,
                   before.mean * after_sample + after.mean * before_sample)};
}

}  // namespace

double critical_value(int degrees_of_freedom, double risk) {
  double low = 0;
  double high = 1;
  while (high < 1e15 && chance_of_t_beyond(degrees_of_freedom, high) > risk) high *= 2;
  while (high - low > 1e-6 * high) {
    const double middle = (low + high) / 2;
    (chance_of_t_beyond(degrees_of_freedom, middle) > risk ? low : high) = middle;
  }
  return high;
}

double part_of_risk(double risk, size_t costs, double share) {
  const double part = (1 / static_cast<double>(costs) + share) / 2;
  // Rounded down to three bits, so that a table needs few critical values.
  int exponent = 0;
  const double mantissa = std::frexp(part, &exponent);
  return risk * std::ldexp(std::floor(mantissa * 8) / 8, exponent);
}

NoiseBasis NoiseModel::basis() const {
  if (before_.runs > 1 && after_.runs > 1) return NoiseBasis::runs;
  if (before_.runs > 1 || after_.runs > 1) return NoiseBasis::runs_of_one_side;
  return before_.one_sample + after_.one_sample > 0 ? NoiseBasis::sampling : NoiseBasis::none;
}

Change NoiseModel::judge(const Estimate& before, const Estimate& after, double risk) {
  Uncertainty uncertainty;
  switch (basis()) {
    case NoiseBasis::runs:
      uncertainty = from_runs(variance_between_runs(before, before_), before_.runs,
                              variance_between_runs(after, after_), after_.runs);
      break;
    case NoiseBasis::runs_of_one_side:
      uncertainty = before_.runs > 1 ? from_runs_of_one(before, before_, after)
                                     : from_runs_of_one(after, after_, before);
      break;
    case NoiseBasis::sampling:
      uncertainty = from_sampling(before, before_.one_sample, after, after_.one_sample);
      break;
    case NoiseBasis::none:
      break;
  }
  double& critical = critical_values_[{uncertainty.degrees_of_freedom, risk}];
  if (critical == 0) critical = critical_value(uncertainty.degrees_of_freedom, risk);
  return {before.mean, after.mean, critical * std::sqrt(uncertainty.variance)};
}

}  // namespace op
