#pragma once

#include <string>
#include <vector>

#include "libpp/output/output_stream.h"

namespace op {

// A small table whose columns are as wide as their widest cells.
class FittedTable {
 public:
  // A letter for each column: 'l' or 'r' is the side that its cells keep to.
  explicit FittedTable(std::string sides) : sides_(std::move(sides)) {}

  void add(std::vector<std::string> cells) { rows_.push_back(std::move(cells)); }  // `printable`
  void write(OutputStream& out) const;

 private:
  std::string sides_;
  std::vector<std::vector<std::string>> rows_;
};

}  // namespace op
