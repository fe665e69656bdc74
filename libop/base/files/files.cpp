#include "libop/base/files/files.h"

#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>

#include "libop/base/error.h"
#include "libop/base/files/draft_file.h"

namespace op {
namespace {

bool check_regular(const struct stat& status) {
  if (S_ISREG(status.st_mode)) return true;
  errno = S_ISDIR(status.st_mode) ? EISDIR : S_ISLNK(status.st_mode) ? ELOOP : EINVAL;
  return false;
}

}  // namespace

UniqueFd open_regular(const Path& path, int directory, int flags) {
  // Merely opening a device can have effects, so look first; then check what was really opened.
  struct stat status {};
  const int stat_flags = (flags & O_NOFOLLOW) != 0 ? AT_SYMLINK_NOFOLLOW : 0;
  if (fstatat(directory, path.c_str(), &status, stat_flags) != 0 || !check_regular(status))
    return {};
  UniqueFd fd(
      openat(directory, path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY | flags));
  if (!fd || fstat(fd.get(), &status) != 0 || !check_regular(status)) return {};
  return fd;
}

std::optional<std::string> read_all(int fd, size_t limit) {
  struct stat status {};
  const size_t expected = fstat(fd, &status) == 0 ? static_cast<size_t>(status.st_size) : 0;
  std::string bytes;
  size_t used = 0;
  while (expected <= limit && used <= limit) {
    if (used == bytes.size()) bytes.resize(std::max({expected + 1, 2 * used, size_t{4096}}));
    const ssize_t got = TEMP_FAILURE_RETRY(read(fd, bytes.data() + used, bytes.size() - used));
    if (got < 0) return std::nullopt;
    if (got == 0) {
      bytes.resize(used);
      return bytes;
    }
    used += static_cast<size_t>(got);
  }
  errno = EFBIG;
  return std::nullopt;
}

std::string read_at(int fd, uint64_t offset, size_t size) {
  std::string bytes(size, '\0');
  const ssize_t got = TEMP_FAILURE_RETRY(pread(fd, bytes.data(), size, static_cast<off_t>(offset)));
  bytes.resize(got < 0 ? 0 : static_cast<size_t>(got));
  return bytes;
}

std::optional<std::string> try_read_file(const Path& path, size_t limit) {
  const UniqueFd fd = open_regular(path);
  return fd ? read_all(fd.get(), limit) : std::nullopt;
}

std::string read_file(const Path& path, size_t limit) {
  std::optional<std::string> bytes = try_read_file(path, limit);
  if (bytes) return std::move(*bytes);
  if (errno == EINVAL) fail("cannot read {}: it is not a regular file", path.native());
  if (errno == EFBIG)
    fail("cannot read {}: it is over the limit of {} bytes", path.native(), limit);
  fail_errno("read", path.native());
}

void write_all(int fd, std::string_view bytes, std::string_view name) {
  while (!bytes.empty()) {
    const ssize_t written = TEMP_FAILURE_RETRY(write(fd, bytes.data(), bytes.size()));
    if (written < 0) fail_errno("write", name);
    bytes.remove_prefix(static_cast<size_t>(written));
  }
}

void write_file(const Path& path, std::string_view bytes, mode_t mode) {
  DraftFile file(path, mode);
  file.write(bytes);
  file.commit();
}

}  // namespace op
