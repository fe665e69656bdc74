#pragma once

#include <cstdint>
#include <functional>
#include <span>
#include <vector>

#include "libop/elf/lines/line_header.h"
#include "libop/elf/range_index.h"

namespace op {

struct LineRow {
  LinkAddress address;
  uint32_t file = 1;
  uint32_t line = 1;  // 0: code of no one line
  bool is_statement = false;
  bool ends_sequence = false;
};

// The source lines of one unit. It keeps no rows, only places from which the line program can be
// run again for a few of them.
class LineTable {
 public:
  // A linker leaves the rows of the code that it dropped at address 0, from where they may reach
  // real code. `is_code` tells such sequences by their start. The sections must outlive the table.
  LineTable(const LineSections& sections, uint64_t offset,
            const std::function<bool(LinkAddress)>& is_code);

  // The rows with the highest address up to `address`, in their order. The last one is that of the
  // instruction. Empty if no sequence covers it; valid until the next call.
  std::span<const LineRow> rows_at(LinkAddress address);

  const std::vector<LineFile>& files() const { return header_.files; }

 private:
  // The state after the first row of an address.
  struct Checkpoint {
    LineRow row;
    uint64_t position;
  };
  struct Sequence {
    size_t first_checkpoint;
    size_t end_checkpoint;
  };

  LineHeader header_;
  bool big_endian_;
  std::vector<Checkpoint> checkpoints_;
  std::vector<Sequence> sequences_;
  RangeIndex sequence_ranges_;
  std::vector<LineRow> rows_;
};

}  // namespace op
