#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "libpp/report/amounts.h"

namespace op {

// The number that reports print for an amount of one metric. For an event or the CPU's clock it is
// the samples, as in OProfile. For sizes, other times and exact counts it is the weight.
class Measure {
 public:
  explicit Measure(const Metric& metric);

  bool is_weight() const { return is_weight_; }
  std::string_view unit() const { return is_weight_ ? unit_name(unit_) : "samples"; }
  uint64_t of(Amount amount) const { return is_weight_ ? amount.weight : amount.samples; }

  // For people, who get times in milliseconds.
  std::string text(Amount amount) const;
  std::string_view text_unit() const;  // "samples", "ms", "bytes", "calls"
  std::string_view title() const { return title_.empty() ? text_unit() : title_; }  // of a column
  std::string in_words(Amount amount) const;  // "12 samples", "4096 bytes", "1.5 ms"

  // Samples keep OProfile's widths. For a weight, this is what a column of `usual` characters must
  // grow by to hold `largest` and the unit's name.
  size_t extra_width(Amount largest, size_t usual) const;

 private:
  bool is_time() const { return is_weight_ && unit_ == Unit::nanoseconds; }

  Unit unit_;
  bool is_weight_;
  std::string_view title_;
};

std::vector<Measure> class_measures(const Selection& selection);  // by class

// How a metric whose weight is printed was taken: "in bytes, sampled every 4096".
std::string describe_measuring(const Metric& metric);

}  // namespace op
