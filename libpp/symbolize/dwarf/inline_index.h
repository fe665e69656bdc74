#pragma once

#include <elfutils/libdw.h>

#include <functional>
#include <vector>

#include "libop/elf/range_index.h"

namespace op {

// The inlined calls of one unit, by address. Making it is the only walk over the unit's entries.
class InlineIndex {
 public:
  // Appends the code that an entry covers.
  using ReadRanges = std::function<void(Dwarf_Die&, std::vector<AddressRange>&)>;

  InlineIndex(Dwarf_Die unit, ReadRanges read_ranges);

  // The DW_TAG_inlined_subroutine entries around `address`, outermost first.
  std::vector<Dwarf_Die> calls_at(LinkAddress address) const;
  std::vector<Dwarf_Die> all_calls() const;

 private:
  static constexpr uint32_t kNoCall = 0xffffffff;
  struct Call {
    Dwarf_Die die;
    uint32_t caller;
    uint32_t depth;
  };

  unsigned char* visit_children(Dwarf_Die& parent, uint32_t caller, unsigned nesting);
  unsigned char* visit(Dwarf_Die& die, uint32_t caller, unsigned nesting);
  uint32_t add_call(Dwarf_Die& die, uint32_t caller);

  ReadRanges read_ranges_;
  std::vector<AddressRange> scratch_;
  std::vector<Call> calls_;
  std::vector<RangeIndex> by_depth_;
};

}  // namespace op
