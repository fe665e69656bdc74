#pragma once

#include <algorithm>
#include <cstdint>
#include <optional>
#include <vector>

#include "libop/elf/segments.h"

namespace op {

// Maps addresses to numbers. Where ranges overlap, the one that starts last wins, and of equal
// ones the first that was added: linkers point every copy of an inline function at the one they
// keep.
class RangeIndex {
 public:
  void add(const AddressRange& range, uint32_t value) {
    if (range.start < range.end) entries_.push_back({range, range.end, value});
  }

  // Call it between the last add() and the first find().
  void sort() {
    std::sort(entries_.begin(), entries_.end(), [](const Entry& a, const Entry& b) {
      return a.range.start != b.range.start ? a.range.start < b.range.start : a.value > b.value;
    });
    for (size_t i = 1; i < entries_.size(); ++i) {
      entries_[i].reach = std::max(entries_[i].reach, entries_[i - 1].reach);
    }
  }

  std::optional<uint32_t> find(LinkAddress address) const {
    auto at = std::partition_point(entries_.begin(), entries_.end(), [&](const Entry& entry) {
      return entry.range.start <= address;
    });
    for (; at != entries_.begin() && at[-1].reach > address; --at) {
      if (at[-1].range.contains(address)) return at[-1].value;
    }
    return std::nullopt;
  }

  bool empty() const { return entries_.empty(); }

 private:
  struct Entry {
    AddressRange range;
    LinkAddress reach;  // the furthest end so far
    uint32_t value;
  };
  std::vector<Entry> entries_;
};

}  // namespace op
