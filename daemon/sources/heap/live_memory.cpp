#include "daemon/sources/heap/live_memory.h"

#include <algorithm>

namespace op::heap {

void LiveMemory::add(Allocator allocator, uint64_t address, const Piece& piece) {
  if (allocator == Allocator::mmap) {
    unmap(address, address + piece.bytes, nullptr);
    mappings_[address] = piece;
  } else if (const auto [found, is_new] = blocks_.try_emplace(address, piece); !is_new) {
    history_.remove(found->second.site, allocator, {1, found->second.bytes});
    found->second = piece;
  }
  history_.add(piece.site, allocator, {1, piece.bytes});
}

size_t LiveMemory::remove(Allocator allocator, uint64_t address, uint64_t size) {
  return remove(allocator, address, size, nullptr);
}

size_t LiveMemory::remove(Allocator allocator, uint64_t address, uint64_t size, Removal* removal) {
  if (allocator == Allocator::mmap) return unmap(address, address + size, removal);
  const auto found = blocks_.find(address);
  if (found == blocks_.end()) return 0;
  history_.remove(found->second.site, allocator, {1, found->second.bytes});
  if (removal != nullptr) removal->pieces.emplace_back(*found);
  blocks_.erase(found);
  return 1;
}

size_t LiveMemory::unmap(uint64_t start, uint64_t end, Removal* removal) {
  size_t touched = 0;
  auto next = mappings_.lower_bound(start);
  if (next != mappings_.begin()) --next;
  while (next != mappings_.end() && next->first < end) {
    const auto [from, piece] = *next;
    const uint64_t to = from + piece.bytes;
    if (to <= start) {
      ++next;
      continue;
    }
    ++touched;
    next = mappings_.erase(next);
    history_.remove(piece.site, Allocator::mmap, {1, piece.bytes});
    const auto part = [whole = piece](uint64_t part_start, uint64_t part_end) {
      return std::pair(part_start, Piece{whole.site, 1, part_end - part_start, whole.time_ns});
    };
    const auto keep = [&](const std::pair<uint64_t, Piece>& kept) {
      mappings_.insert(kept);
      history_.add(kept.second.site, Allocator::mmap, {1, kept.second.bytes});
    };
    if (from < start) keep(part(from, start));
    if (end < to) keep(part(end, to));
    if (removal != nullptr)
      removal->pieces.push_back(part(std::max(from, start), std::min(to, end)));
  }
  return touched;
}

size_t LiveMemory::remove_for_now(Allocator allocator, uint64_t address, uint64_t size,
                                  int32_t tid) {
  // The word comes within the same call, so only those of threads that have ended are lost.
  constexpr size_t kMostRemovals = 1 << 16;
  if (removals_.size() >= kMostRemovals) removals_.clear();
  Removal& removal = removals_[tid];
  removal.allocator = allocator;
  removal.pieces.clear();
  return remove(allocator, address, size, &removal);
}

void LiveMemory::undo(int32_t tid) {
  const auto taken = removals_.extract(tid);
  if (!taken) return;
  for (const auto& [address, piece] : taken.mapped().pieces) {
    add(taken.mapped().allocator, address, piece);
  }
}

bool LiveMemory::has_just_unmapped(int32_t tid) const {
  const auto found = removals_.find(tid);
  return found != removals_.end() && found->second.allocator == Allocator::mmap &&
         !found->second.pieces.empty();
}

void LiveMemory::for_each(const std::function<void(Allocator, const Piece&)>& visit) const {
  for (const auto& [address, piece] : blocks_) visit(Allocator::malloc, piece);
  for (const auto& [address, piece] : mappings_) visit(Allocator::mmap, piece);
}

void LiveMemory::for_each_undoable(const std::function<void(const Piece&)>& visit) const {
  for (const auto& [tid, removal] : removals_) {
    for (const auto& [address, piece] : removal.pieces) visit(piece);
  }
}

}  // namespace op::heap
