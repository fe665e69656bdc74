#pragma once

#include <optional>
#include <vector>

#include "libpp/report/views/flat_report.h"

namespace op {

// Tells which functions of two profiles are the same one: those with equal keys. Binaries match by
// path, else by base name; if each profile has one application, those two match whatever they
// are called.
class FunctionMatcher {
 public:
  // Both must outlive it. Throws if their classes cannot be paired.
  FunctionMatcher(const ResolvedProfile& baseline, const ResolvedProfile& profile);

  // `side` is one of the two profiles.
  const std::string& image_key(const ResolvedProfile& side, ImageId image) const;
  std::string function_key(const ResolvedProfile& side, FunctionId function) const;

 private:
  const ResolvedProfile& baseline_;
  std::vector<std::string> baseline_images_;
  std::vector<std::string> profile_images_;
};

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

// The threshold applies to the size of the change.
DifferenceReport build_difference(const ResolvedProfile& baseline, const ResolvedProfile& profile,
                                  const FlatOptions& options);

}  // namespace op
