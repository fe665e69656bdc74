#pragma once

#include <cstdint>
#include <memory>
#include <vector>

#include "libpp/select/selection.h"

namespace op {

// Shares and order follow `weight`. Measure says which of the two a report prints.
struct Amount {
  uint64_t samples = 0;
  uint64_t weight = 0;

  Amount& operator+=(Amount other) {
    samples += other.samples;
    weight += other.weight;
    return *this;
  }
  bool operator==(const Amount&) const = default;
};

inline Amount amount_of(const Count& count) {
  return {count.samples, count.weight};
}

// 0 if `whole` is.
inline double percent(uint64_t part, uint64_t whole) {
  return whole == 0 ? 0 : static_cast<double>(part) / static_cast<double>(whole) * 100;
}
inline double percent(Amount part, Amount whole) {
  return percent(part.weight, whole.weight);
}

// Both are percentages. It allows for rounding, since 29 of 100 comes out as 28.999999999999996%.
inline bool reaches_threshold(double share, double threshold) {
  return share >= threshold - 1e-9;
}

// An amount for each class. It stores only those that are not zero, since a system-wide profile
// may have thousands of classes.
class Amounts {
 public:
  struct Entry {
    ClassId sample_class = 0;
    Amount amount;
  };

  Amounts() = default;
  Amounts(const Amounts& other) { *this += other; }
  Amounts(Amounts&&) noexcept = default;
  Amounts& operator=(Amounts other) noexcept {
    only_ = other.only_;
    several_ = std::move(other.several_);
    return *this;
  }

  void add(ClassId sample_class, Amount amount);
  Amounts& operator+=(const Amounts& other);

  Amount operator[](ClassId sample_class) const;
  bool empty() const { return begin() == end(); }
  // By ascending class.
  const Entry* begin() const { return several_ ? several_->data() : &only_; }
  const Entry* end() const {
    return begin() + (several_ ? several_->size() : size_t{only_.amount.samples != 0});
  }

  // Whether its share of `whole` is at least `threshold` percent in any class.
  bool reaches(double threshold, const Amounts& whole) const;

 private:
  Entry only_;  // most reports have one class, and then nothing is allocated
  std::unique_ptr<std::vector<Entry>> several_;
};

// What orders rows whose first classes tie: their second, if the first is exact, and otherwise 0.
// Most functions have no counted calls, and should then come in the order of their time.
uint64_t weight_beside_exact(const Selection& selection, const Amounts& amounts);

// Of all the selection's counts.
Amounts class_totals(const Selection& selection);

}  // namespace op
