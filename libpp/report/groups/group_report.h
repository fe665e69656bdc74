#pragma once

#include <vector>

#include "libpp/report/groups/group_keys.h"
#include "libpp/report/resolved_profile.h"

namespace op {

struct GroupOptions {
  std::vector<std::string> by;  // the words of --by
  double threshold = 0;         // percent, in any class: of the whole, and within each group
  bool reverse = false;
  bool long_names = false;
  bool inclusive = false;  // needs a profile resolved with `callers`
};

// The table of --by: a row for each process, CPU or other value of some dimensions.
struct GroupReport {
  struct FunctionRow {
    FunctionId function = 0;
    Amounts self;
    Amounts total;  // with its callees, once per sample; only if `inclusive`
  };
  struct Row {
    uint32_t group = 0;  // in `keys`
    Amounts amounts;
    std::vector<FunctionRow> functions;  // hottest first
  };

  GroupKeys keys;
  std::vector<Row> rows;  // hottest first, but times in their order
  Amounts totals;
};

// Without functions.
GroupReport build_group_report(const Selection& selection, const GroupOptions& options);
// With them.
GroupReport build_group_report(const ResolvedProfile& profile, const GroupOptions& options);

}  // namespace op
