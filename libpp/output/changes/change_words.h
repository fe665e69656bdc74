#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "libpp/compare/changes.h"

// How every format of opdiff puts a comparison into words. All of them are `printable`.
namespace op {

struct CostUnit {
  std::string_view name;
  double size = 1;  // in the metric's own unit
};

// For scripts, so it depends on the metric alone: ms, bytes, calls or events.
CostUnit fixed_unit(const Metric& metric);

// Prints costs to about four digits of the whole program's, in a unit that suits that.
class CostWords {
 public:
  explicit CostWords(const Diff& diff);

  std::string_view unit() const { return unit_.name; }
  std::string cost(double value) const;                // "12.5"
  std::string difference(const Change& change) const;  // "+3.1"
  std::string margin(const Change& change) const;      // rounded up
  // "100.0 -> 130.0 ms, +30.0 +/- 1.2 (+30.0%), slower"
  std::string sentence(const Change& change) const;

 private:
  CostUnit unit_;
  int decimals_ = 0;
  bool is_time_;
};

std::string percent_words(const Change& change);  // "+30.0%", "new" or "gone"
std::string per_words(const Per& per);            // "per run"
std::string describe_side(const Side& side);      // "previous: 5 runs of ./prog, and when"
std::string describe_costs(const Diff& diff);     // "CPU_CLOCK in ms per run."
std::string describe_noise(const Diff& diff);     // where the intervals come from

}  // namespace op
