#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace op {

// Reads parts of a file that may be large, through one small buffer. It does not map the file,
// since the owner may shorten it at any moment.
class FileWindow {
 public:
  // Sees the first `size` bytes. `fd` must outlive it.
  FileWindow(int fd, uint64_t size) : fd_(fd), size_(size) {}
  explicit FileWindow(std::string_view bytes) : size_(bytes.size()), window_(bytes) {}
  FileWindow(const FileWindow&) = delete;
  FileWindow& operator=(const FileWindow&) = delete;

  uint64_t size() const { return size_; }
  // Fewer than `count` bytes at the end of the file. They are valid until the next call.
  std::string_view at(uint64_t position, size_t count);

 private:
  int fd_ = -1;
  uint64_t size_;
  std::string buffer_;
  std::string_view window_;
  uint64_t window_start_ = 0;
};

}  // namespace op
