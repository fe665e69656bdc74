#pragma once

#include <map>
#include <string>

#include "libpp/report/views/flat_report.h"

namespace op {

// What the threads were doing in each row of a table of functions.
class RowStates {
 public:
  // Only for a wall-clock profile whose columns do not say it already.
  static bool are_wanted(const ResolvedProfile& profile);
  explicit RowStates(const ResolvedProfile& profile);

  // One printable word: "lock", "sleep:60%,running:40%", or "-" for a row with no time of its own.
  std::string of(const FlatRow& row) const;

 private:
  std::map<std::pair<ImageId, FunctionId>, std::map<std::string_view, uint64_t>> times_;
};

}  // namespace op
