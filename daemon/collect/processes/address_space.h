#pragma once

#include <absl/container/btree_map.h>

#include <algorithm>
#include <memory>
#include <vector>

#include "daemon/collect/processes/binary.h"

namespace op {

struct Mapping {
  RuntimeAddress start;
  RuntimeAddress end;
  FileOffset offset;  // of `start`
  std::shared_ptr<Binary> binary;

  bool contains(RuntimeAddress address) const { return address >= start && address < end; }
  FileOffset offset_of(RuntimeAddress address) const { return offset + (address - start); }
};

// The code that one process, or the kernel, has mapped.
class AddressSpace {
 public:
  // The kernel reports no unmapping, so a new mapping trims or splits whatever it overlaps.
  void add(Mapping mapping);

  // Null if there is none. It is valid until the next add().
  const Mapping* find(RuntimeAddress address) const;

  // The nearest that ends at or below `address`, or null.
  const Mapping* last_before(RuntimeAddress address) const;

  // The mappings that overlap [start, end), cut to fit in it.
  std::vector<Mapping> within(RuntimeAddress start, RuntimeAddress end) const;

  template <typename Predicate>
  bool has_any(Predicate matches) const {
    return std::ranges::any_of(mappings_, [&](const auto& keyed) { return matches(keyed.second); });
  }

  size_t size() const { return mappings_.size(); }

 private:
  absl::btree_map<RuntimeAddress, Mapping> mappings_;  // disjoint, and keyed by their ends
};

// A process that had generated code when it forked, and whose names for it therefore hold.
struct Forebear {
  int32_t pid = 0;
  uint64_t known_since_ns = 0;
  uint64_t fork_ns = 0;
  std::shared_ptr<const AddressSpace> space;  // at the fork
};

}  // namespace op
