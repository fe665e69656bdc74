#include "daemon/runtimes/jit/file_window.h"

#include <unistd.h>

#include <algorithm>

namespace op {

std::string_view FileWindow::at(uint64_t position, size_t count) {
  constexpr size_t kReadAheadBytes = 32 << 10;
  if (position >= size_) return {};
  count = std::min<uint64_t>(count, size_ - position);
  if (position < window_start_ || position + count > window_start_ + window_.size()) {
    buffer_.resize(std::max(buffer_.size(), count + kReadAheadBytes));
    const size_t wanted = std::min<uint64_t>(count + kReadAheadBytes, size_ - position);
    const ssize_t got = pread(fd_, buffer_.data(), wanted, static_cast<off_t>(position));
    window_ = {buffer_.data(), static_cast<size_t>(std::max<ssize_t>(got, 0))};
    window_start_ = position;
  }
  return window_.substr(position - window_start_, count);
}

}  // namespace op
