#include "daemon/sources/proc/public_files.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/stat.h>
#include <sys/xattr.h>

#include <optional>

#include "libop/base/files/files.h"

namespace op {
namespace {

constexpr char kAccessList[] = "system.posix_acl_access";

std::optional<struct statx> examine_entry(int directory, const char* path) {
  struct statx status {};
  if (statx(directory, path, AT_EMPTY_PATH | AT_SYMLINK_NOFOLLOW, STATX_BASIC_STATS | STATX_MNT_ID,
            &status) != 0) {
    return std::nullopt;
  }
  return status;
}

bool is_on_one_device(const struct statx& a, const struct statx& b) {
  return a.stx_dev_major == b.stx_dev_major && a.stx_dev_minor == b.stx_dev_minor;
}

bool anyone_may_enter(const Path& path, const struct statx& directory) {
  constexpr mode_t kAllEnter = S_IXUSR | S_IXGRP | S_IXOTH;
  return S_ISDIR(directory.stx_mode) && (directory.stx_mode & kAllEnter) == kAllEnter &&
         lgetxattr(path.c_str(), kAccessList, nullptr, 0) <= 0;
}

}  // namespace

bool anyone_could_read(int fd) {
  constexpr mode_t kAllRead = S_IRUSR | S_IRGRP | S_IROTH;
  const std::optional<struct statx> file = examine_entry(fd, "");
  if (!file || (file->stx_mode & kAllRead) != kAllRead ||
      fgetxattr(fd, kAccessList, nullptr, 0) > 0) {
    return false;
  }
  // Not the path that the process gave, which starts at its own root and may be out of date.
  std::error_code error;
  const Path path = std::filesystem::read_symlink(fmt::format("/proc/self/fd/{}", fd), error);
  const bool is_deleted = file->stx_nlink == 0;
  const auto here = examine_entry(AT_FDCWD, (is_deleted ? path.parent_path() : path).c_str());
  if (!path.is_absolute() || !here ||
      (is_deleted ? here->stx_mnt_id != file->stx_mnt_id : here->stx_ino != file->stx_ino) ||
      !is_on_one_device(*here, *file)) {
    return false;
  }
  for (Path step = path.parent_path(); step.has_relative_path(); step = step.parent_path()) {
    const std::optional<struct statx> directory = examine_entry(AT_FDCWD, step.c_str());
    if (!directory || !anyone_may_enter(step, *directory)) return false;
    // Where a private directory of /tmp has gone, anyone can make an open one of the same name.
    if (is_deleted && directory->stx_uid != 0 && directory->stx_uid != file->stx_uid) return false;
  }
  return true;
}

}  // namespace op
