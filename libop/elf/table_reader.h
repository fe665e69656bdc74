#pragma once

#include <algorithm>
#include <cstdint>
#include <string>

#include "libop/elf/elf_file.h"
#include "libop/elf/field_reader.h"

namespace op {

inline constexpr uint64_t kMaxTableBytes = uint64_t{1} << 30;

// Reads a section of equal entries through a small window, since fresh memory for the whole of it
// would cost more than decoding it.
class TableReader {
 public:
  // A section of more than `limit` bytes, or one that passes the end of the file, has no entries.
  TableReader(const ElfFile& file, const Section& section, size_t entry_bytes, uint64_t limit)
      : file_(file), start_(section.offset), entry_bytes_(entry_bytes) {
    if (section.size <= limit && file.holds(section)) count_ = section.size / entry_bytes;
  }

  size_t size() const { return count_; }

  // Valid until the next call. Past the end it reads zeros.
  FieldReader entry(size_t index) {
    if (index - first_ >= loaded_) load(index);
    const std::string_view bytes(window_.data(), loaded_ * entry_bytes_);
    return {bytes.substr((index - first_) * entry_bytes_), file_.is_big_endian()};
  }

 private:
  void load(size_t index) {
    const size_t wanted = index == first_ + loaded_ ? 2048 : 16;
    const size_t bytes = std::min(wanted, count_ - std::min(index, count_)) * entry_bytes_;
    if (window_.size() < bytes) window_.resize(bytes);
    first_ = index;
    loaded_ =
        file_.read_into(start_ + index * entry_bytes_, {window_.data(), bytes}) / entry_bytes_;
  }

  const ElfFile& file_;
  FileOffset start_;
  size_t entry_bytes_;
  size_t count_ = 0;
  std::string window_;
  size_t first_ = 0;
  size_t loaded_ = 0;
};

}  // namespace op
