#include "libop/base/files/directory.h"

#include <dirent.h>
#include <sys/stat.h>

#include <algorithm>
#include <cerrno>

#include "libop/base/error.h"
#include "libop/base/handle.h"

namespace op {
namespace {

constexpr int kDirectoryFlags = O_RDONLY | O_DIRECTORY | O_CLOEXEC;

[[noreturn]] void refuse_link(const std::string& path) {
  fail("{} is a symbolic link or a special file, which is not safe to write; remove it", path);
}

}  // namespace

Directory::Directory(UniqueFd fd, Path path, const Creation& creation)
    : fd_(std::move(fd)), path_(std::move(path)), creation_(creation) {}

Directory Directory::open(const Path& path, const Creation& creation) {
  UniqueFd fd(::open(path.c_str(), kDirectoryFlags));
  if (!fd) fail_errno("open the directory", path.native());
  return {std::move(fd), path, creation};
}

bool Directory::has(const std::string& name) const {
  struct stat status {};
  return fstatat(fd(), name.c_str(), &status, AT_SYMLINK_NOFOLLOW) == 0;
}

std::vector<std::string> Directory::list() const {
  const Handle<DIR, closedir> stream(fdopendir(openat(fd(), ".", kDirectoryFlags)));
  if (!stream) fail_errno("list", path_.native());
  std::vector<std::string> names;
  while (const dirent* entry = readdir(stream.get())) {
    const std::string_view name = entry->d_name;
    if (name != "." && name != "..") names.emplace_back(name);
  }
  std::sort(names.begin(), names.end());
  return names;
}

Directory Directory::subdirectory(const std::string& name) const {
  const bool created = mkdirat(fd(), name.c_str(), 0755) == 0;
  if (!created && errno != EEXIST) fail_errno("create", path_of(name));
  UniqueFd child(openat(fd(), name.c_str(), kDirectoryFlags | O_NOFOLLOW));
  if (!child && (errno == ELOOP || errno == ENOTDIR)) refuse_link(path_of(name));
  if (!child) fail_errno("open", path_of(name));
  if (created) adopt(child.get(), 0755);
  return {std::move(child), path_ / name, creation_};
}

UniqueFd Directory::open_for_writing(const std::string& name, mode_t mode) const {
  constexpr int kFlags = O_RDWR | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK | O_NOCTTY;
  UniqueFd file(openat(fd(), name.c_str(), kFlags | O_CREAT | O_EXCL, mode));
  if (file) {
    adopt(file.get(), mode);
    return file;
  }
  if (errno == EEXIST) file.reset(openat(fd(), name.c_str(), kFlags));
  if (!file && errno == ELOOP) refuse_link(path_of(name));
  struct stat status {};
  if (!file || fstat(file.get(), &status) != 0) fail_errno("write", path_of(name));
  if (!S_ISREG(status.st_mode)) refuse_link(path_of(name));
  if (status.st_nlink > 1) {
    fail("{} has another hard link, so it is not safe to write; replace it with a copy",
         path_of(name));
  }
  return file;
}

void Directory::replace_file(const std::string& name, std::string_view bytes, mode_t mode) const {
  const std::string draft = name + ".new";
  remove(draft);
  try {
    const UniqueFd file = open_for_writing(draft, mode);
    write_all(file.get(), bytes, path_of(name));
    if (fdatasync(file.get()) != 0) fail_errno("write", path_of(name));
    rename(draft, name);
  } catch (const Error&) {
    unlinkat(fd(), draft.c_str(), 0);
    throw;
  }
}

void Directory::rename(const std::string& from, const std::string& to) const {
  if (renameat(fd(), from.c_str(), fd(), to.c_str()) != 0) fail_errno("rename", path_of(from));
}

void Directory::remove(const std::string& name) const {
  if (unlinkat(fd(), name.c_str(), 0) == 0 || errno == ENOENT) return;
  if (errno != EISDIR) fail_errno("remove", path_of(name));
  const Directory tree = subdirectory(name);
  for (const std::string& entry : tree.list()) tree.remove(entry);
  if (unlinkat(fd(), name.c_str(), AT_REMOVEDIR) != 0) fail_errno("remove", path_of(name));
}

void Directory::adopt(int fd, mode_t mode) const {
  // What is private stays root's: its owner-to-be may not have been able to read the original.
  const bool is_private = (mode & S_IROTH) == 0;
  if (creation_.owner && !is_private) {
    // Some file systems have no owners to change, and the samples matter more.
    [[maybe_unused]] const int ignored = fchown(fd, creation_.owner->user, creation_.owner->group);
  }
  if (creation_.ignore_umask) fchmod(fd, mode);
}

}  // namespace op
