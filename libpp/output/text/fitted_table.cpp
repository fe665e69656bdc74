#include "libpp/output/text/fitted_table.h"

#include <algorithm>

namespace op {

void FittedTable::write(OutputStream& out) const {
  std::vector<size_t> widths(sides_.size());
  for (const std::vector<std::string>& row : rows_) {
    for (size_t i = 0; i < row.size(); ++i) widths[i] = std::max(widths[i], row[i].size());
  }
  for (const std::vector<std::string>& row : rows_) {
    std::string line;
    for (size_t i = 0; i < row.size(); ++i) {
      line += sides_[i] == 'l' ? fmt::format("{:<{}}  ", row[i], widths[i])
                               : fmt::format("{:>{}}  ", row[i], widths[i]);
    }
    line.resize(line.find_last_not_of(' ') + 1);
    out.print("{}\n", line);
  }
}

}  // namespace op
