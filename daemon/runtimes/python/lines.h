#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

#include "daemon/runtimes/python/layout.h"

namespace op::python {

// The line of each instruction of one code object. One that has none gets that of the one before.
class Lines {
 public:
  static constexpr uint32_t kLastLine = (1 << 20) - 1;  // later ones count as this

  Lines(LineFormat format, std::string_view table, int32_t first_line);

  // `offset` is in bytes, and negative before the first instruction.
  uint32_t at(int64_t offset) const;
  uint32_t first() const { return first_; }
  uint32_t last() const { return last_; }
  size_t rows() const { return rows_.size(); }

 private:
  struct Row {
    uint32_t offset;
    uint32_t line;
  };

  void add(uint32_t offset, int64_t line);
  void read_pairs(LineFormat format, std::string_view table, int64_t line);
  void read_locations(std::string_view table, int64_t line);

  std::vector<Row> rows_;
  uint32_t first_;
  uint32_t last_;
};

}  // namespace op::python
