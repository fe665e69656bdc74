#pragma once

#include <algorithm>
#include <memory>
#include <string_view>
#include <vector>

#include "libop/elf/elf_file.h"

namespace op {

// A part of a file that is read block by block as it is looked at. It is as thrifty as a mapping,
// and a file that shrinks cannot make it fault: what is gone reads as zeros.
class LazyBytes {
 public:
  LazyBytes() = default;
  // `file` must outlive it.
  LazyBytes(const ElfFile& file, FileOffset start, uint64_t size)
      : file_(&file),
        start_(start),
        size_(start.value < file.size() ? std::min(size, file.size() - start.value) : 0),
        bytes_(std::make_unique_for_overwrite<char[]>(size_)),
        is_read_(size_ / kBlockBytes + 1) {}
  explicit LazyBytes(std::string_view bytes)
      : size_(bytes.size()),
        bytes_(std::make_unique_for_overwrite<char[]>(size_)),
        is_read_(size_ / kBlockBytes + 1, true) {
    bytes.copy(bytes_.get(), size_);
  }
  // From `address` to the end of its segment, but no more than `limit` bytes.
  static LazyBytes from(const ElfFile& file, LinkAddress address, uint64_t limit) {
    const Segment* segment = file.segments().segment_at(address);
    if (segment == nullptr) return {};
    const uint64_t inside = address - segment->address;
    return {file, segment->offset + inside, std::min(limit, segment->size - inside)};
  }

  uint64_t size() const { return size_; }

  // Shorter where the part ends. It lasts as long as this object.
  std::string_view view(uint64_t offset, uint64_t size) {
    if (offset >= size_) return {};
    size = std::min(size, size_ - offset);
    for (uint64_t block = offset / kBlockBytes; block * kBlockBytes < offset + size; ++block) {
      if (!is_read_[block]) read_block(block);
    }
    return {bytes_.get() + offset, size};
  }

 private:
  static constexpr uint64_t kBlockBytes = 8 << 10;

  void read_block(uint64_t block) {
    const uint64_t offset = block * kBlockBytes;
    const std::span<char> out(bytes_.get() + offset, std::min(kBlockBytes, size_ - offset));
    const std::span<char> gone = out.subspan(file_->read_into(start_ + offset, out));
    std::fill(gone.begin(), gone.end(), '\0');
    is_read_[block] = true;
  }

  const ElfFile* file_ = nullptr;
  FileOffset start_;
  uint64_t size_ = 0;
  std::unique_ptr<char[]> bytes_;
  std::vector<bool> is_read_;  // by block
};

}  // namespace op
