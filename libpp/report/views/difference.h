#pragma once

#include <optional>
#include <vector>

#include "libpp/report/views/flat_report.h"

namespace op {

struct DifferenceReport {
  struct Row {
    std::optional<FlatRow> before;  // in the baseline's tables; at least one of the two is there
    std::optional<FlatRow> after;
  };

  std::vector<Row> rows;
  Amounts totals_before;
  Amounts totals_after;

  // The relative change of a row's share, in percent: infinity if it is new,
  // minus infinity if it is gone.
  double change(const Row& row, ClassId sample_class, Amounts FlatRow::*of = &FlatRow::self) const;
};

// The threshold applies to the size of the change. Throws if the classes cannot be paired.
DifferenceReport build_difference(const ResolvedProfile& baseline, const ResolvedProfile& profile,
                                  const FlatOptions& options);

}  // namespace op
