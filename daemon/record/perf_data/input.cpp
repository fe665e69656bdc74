#include "daemon/record/perf_data/input.h"

#include <sys/stat.h>

#include <algorithm>
#include <cerrno>
#include <cstdlib>
#include <cstring>

#include "libop/base/error.h"
#include "libop/base/files/files.h"

namespace op {
namespace {

constexpr size_t kInputBlockBytes = size_t{256} << 10;  // above the largest record, 64 KiB

}  // namespace

PerfDataInput::PerfDataInput(int fd) : fd_(fd), block_(kInputBlockBytes, '\0') {
  struct stat status {};
  if (fstat(fd, &status) == 0 && S_ISREG(status.st_mode)) {
    size_ = static_cast<uint64_t>(status.st_size);
  }
}

PerfDataInput::PerfDataInput(std::string_view bytes)
    : memory_(bytes), unread_(bytes), size_(bytes.size()) {}

std::string_view PerfDataInput::peek(size_t size) {
  if (unread_.size() < size && fd_ >= 0) {
    size_t filled = unread_.size();
    if (filled > 0) std::memmove(block_.data(), unread_.data(), filled);
    while (filled < std::min(size, block_.size())) {
      const ssize_t got = read(fd_, block_.data() + filled, block_.size() - filled);
      if (got == 0) break;
      if (got < 0 && errno != EINTR) fail_errno("read", "the recording");
      if (got > 0) filled += static_cast<size_t>(got);
    }
    unread_ = {block_.data(), filled};
  }
  return unread_.substr(0, size);
}

bool PerfDataInput::skip(uint64_t size) {
  while (size > 0) {
    if (peek(1).empty()) return false;
    const size_t step = std::min<uint64_t>(size, unread_.size());
    unread_.remove_prefix(step);
    position_ += step;
    size -= step;
  }
  return true;
}

void PerfDataInput::make_seekable() {
  if (size_ > 0 || fd_ < 0) return;
  std::string name = std::filesystem::temp_directory_path() / "opimport.XXXXXX";
  copy_.reset(mkostemp(name.data(), O_CLOEXEC));
  if (!copy_) fail_errno("create", name);
  unlink(name.c_str());
  for (; !peek(1).empty(); unread_ = {}) {
    write_all(copy_.get(), unread_, name);
    size_ += unread_.size();
  }
  fd_ = copy_.get();
  lseek(fd_, 0, SEEK_SET);
}

std::optional<std::string> PerfDataInput::read_at(uint64_t offset, uint64_t size) const {
  if (offset > size_ || size > size_ - offset || size > kDefaultReadLimit) return std::nullopt;
  if (fd_ < 0) return std::string(memory_.substr(offset, size));
  std::string bytes = op::read_at(fd_, offset, size);
  if (bytes.size() != size) return std::nullopt;
  return bytes;
}

}  // namespace op
