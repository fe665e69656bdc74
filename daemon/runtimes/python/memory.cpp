#include "daemon/runtimes/python/memory.h"

#include <algorithm>
#include <cstring>

namespace op::python {

void MemoryView::begin(Memory& memory) {
  memory_ = &memory;
  blocks_.erase(blocks_.begin(), blocks_.end());  // clear() would give up the table
  expected_.clear();
  used_.clear();
  ok_ = true;
}

void MemoryView::expect(Extent extent) {
  const uint64_t skipped = extent.address % kBlockBytes;
  for (uint64_t done = 0; done < skipped + extent.size; done += kBlockBytes) {
    const uint64_t start = extent.address - skipped + done;
    if (!blocks_.contains(start)) expected_.push_back(start);
  }
}

void MemoryView::fetch_expected() {
  std::ranges::sort(expected_);
  expected_.erase(std::unique(expected_.begin(), expected_.end()), expected_.end());
  expected_.resize(std::min(expected_.size(), kMostBlocks - blocks_.size()));
  if (expected_.empty()) return;
  extents_.clear();
  for (const uint64_t start : expected_) {
    if (extents_.empty() || extents_.back().address + extents_.back().size != start) {
      extents_.push_back({start, 0});
    }
    extents_.back().size += kBlockBytes;
  }
  const size_t offset = blocks_.size() * kBlockBytes;
  data_.resize(std::max(data_.size(), offset + expected_.size() * kBlockBytes));
  const size_t fetched = memory_->read(extents_, data_.data() + offset) / kBlockBytes;
  for (size_t index = 0; index < fetched; ++index) {
    blocks_[expected_[index]].offset = offset + index * kBlockBytes;
  }
  expected_.clear();
}

const char* MemoryView::block_at(uint64_t start) {
  auto found = blocks_.find(start);
  if (found == blocks_.end() && ok_) {
    expected_.assign(1, start);
    fetch_expected();
    found = blocks_.find(start);
  }
  if (found == blocks_.end()) {
    ok_ = false;
    return nullptr;
  }
  if (!found->second.is_used) used_.push_back(start);
  found->second.is_used = true;
  return data_.data() + found->second.offset;
}

void MemoryView::copy(uint64_t address, std::span<char> out) {
  while (!out.empty()) {
    const size_t skipped = address % kBlockBytes;
    const size_t size = std::min(out.size(), kBlockBytes - skipped);
    const char* block = block_at(address - skipped);
    if (block == nullptr) return;
    std::memcpy(out.data(), block + skipped, size);
    address += size;
    out = out.subspan(size);
  }
}

std::string MemoryView::bytes(Extent extent) {
  if (!ok_) return {};
  expect(extent);
  fetch_expected();
  std::string bytes(extent.size, '\0');
  copy(extent.address, bytes);
  return bytes;
}

bool MemoryView::holds(uint64_t address, std::string_view expected) {
  while (!expected.empty()) {
    const size_t skipped = address % kBlockBytes;
    const size_t size = std::min(expected.size(), kBlockBytes - skipped);
    const char* block = block_at(address - skipped);
    if (block == nullptr || std::memcmp(block + skipped, expected.data(), size) != 0) return false;
    address += size;
    expected.remove_prefix(size);
  }
  return true;
}

}  // namespace op::python
