#pragma once

#include <absl/container/flat_hash_map.h>

#include <functional>
#include <map>
#include <vector>

#include "daemon/sources/heap/history.h"

namespace op::heap {

// A sampled block, or what is left of a mapping.
struct Piece {
  SiteId site = 0;
  uint32_t blocks = 1;  // that it stands for
  uint64_t bytes = 0;
  uint64_t time_ns = 0;
};

// The pieces that one process holds. It tells its history of every change.
class LiveMemory {
 public:
  explicit LiveMemory(History& history) : history_(history) {}

  // Whatever was at that place has gone, unseen.
  void add(Allocator allocator, uint64_t address, const Piece& piece);
  // A mapping may lose any part of itself. Gives the number of pieces that lost something.
  size_t remove(Allocator allocator, uint64_t address, uint64_t size);

  // The same, but `tid` may take it back until it next does so.
  size_t remove_for_now(Allocator allocator, uint64_t address, uint64_t size, int32_t tid);
  void undo(int32_t tid);
  bool has_just_unmapped(int32_t tid) const;

  void for_each(const std::function<void(Allocator, const Piece&)>& visit) const;
  void for_each_undoable(const std::function<void(const Piece&)>& visit) const;

 private:
  struct Removal {
    Allocator allocator = Allocator::malloc;
    std::vector<std::pair<uint64_t, Piece>> pieces;
  };

  size_t remove(Allocator allocator, uint64_t address, uint64_t size, Removal* removal);
  size_t unmap(uint64_t start, uint64_t end, Removal* removal);

  History& history_;
  absl::flat_hash_map<uint64_t, Piece> blocks_;
  std::map<uint64_t, Piece> mappings_;
  absl::flat_hash_map<int32_t, Removal> removals_;  // by tid
};

}  // namespace op::heap
