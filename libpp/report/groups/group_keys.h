#pragma once

#include <string>
#include <vector>

#include "libpp/select/selection.h"

namespace op {

// Puts each count of a selection in a group, by its values in some dimensions, and names the
// groups.
class GroupKeys {
 public:
  // `long_names` keeps paths and command lines whole.
  GroupKeys(const Selection& selection, const Dimensions& grouping, bool long_names);

  const std::vector<std::string>& columns() const { return columns_; }
  size_t size() const { return values_.size(); }
  // Groups are numbered in the order of their values.
  uint32_t group_of(size_t count) const { return groups_[count]; }
  // By column. Text is not yet `printable`.
  const std::vector<DimensionValue>& values(uint32_t group) const { return values_[group]; }

 private:
  std::vector<std::string> columns_;
  std::vector<uint32_t> groups_;  // by count
  std::vector<std::vector<DimensionValue>> values_;
};

}  // namespace op
