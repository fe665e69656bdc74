#pragma once

#include <optional>
#include <string>
#include <vector>

#include "libpp/output/text/columns.h"

namespace op {

// Beside a count of calls, a column for each time and each sampled event: what one call costs.
class PerCallColumns {
 public:
  explicit PerCallColumns(const Report& report);

  void write_titles(FieldWriter& out) const;
  // A dash where there were no calls, or no samples to divide among them.
  void write(const FlatRow& row, FieldWriter& out) const;
  void write_dashes(FieldWriter& out) const { write({}, out); }

 private:
  struct Column {
    ClassId sample_class = 0;
    bool is_time = false;
    std::string title;
  };

  const bool is_inclusive_;
  ClassId calls_ = 0;
  std::vector<Column> columns_;
};

}  // namespace op
