#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "libop/base/files/unique_fd.h"

namespace op {

// The bytes of a recording. They are read a block at a time, because a mapping of the whole file
// would count as our memory, and recordings with stacks run to gigabytes.
class PerfDataInput {
 public:
  // A file or a pipe, which must outlive this.
  explicit PerfDataInput(int fd);
  explicit PerfDataInput(std::string_view bytes);

  // The next `size` bytes, or fewer at the end. They last until the next peek().
  std::string_view peek(size_t size);
  // False if the input ends first.
  bool skip(uint64_t size);

  // Copies a pipe to a temporary file, so that read_at() works. Call it before any skip().
  void make_seekable();
  // Nothing unless all the bytes are there.
  std::optional<std::string> read_at(uint64_t offset, uint64_t size) const;

  uint64_t position() const { return position_; }
  uint64_t size() const { return size_; }  // 0 for a pipe

 private:
  int fd_ = -1;
  UniqueFd copy_;
  std::string_view memory_;
  std::string block_;
  std::string_view unread_;
  uint64_t position_ = 0;
  uint64_t size_ = 0;
};

}  // namespace op
