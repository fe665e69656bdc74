#include "libop/session/writing/session_directory.h"

#include <sys/file.h>
#include <sys/stat.h>

#include <cerrno>
#include <cstdio>

#include "libop/base/error.h"
#include "libop/base/text.h"

namespace op {
namespace {

using Policy = SessionDirectory::Policy;

constexpr char kLockName[] = "lock";
constexpr char kAnotherDirectory[] = "; name another directory with --session-dir";

struct stat status_of(int fd) {
  struct stat status {};
  if (fstat(fd, &status) != 0) fail_errno("examine the session directory");
  return status;
}

bool is_same_file(const struct stat& a, const struct stat& b) {
  return a.st_dev == b.st_dev && a.st_ino == b.st_ino;
}

// A sticky directory, such as /tmp, may be on the way: others cannot rename what is ours in it.
void refuse_if_others_control(const struct stat& status, const Path& path, bool sticky_is_enough) {
  const bool foreign = status.st_uid != 0 && status.st_uid != geteuid();
  const bool shared = !S_ISLNK(status.st_mode) && (status.st_mode & (S_IWGRP | S_IWOTH)) != 0 &&
                      !(sticky_is_enough && (status.st_mode & S_ISVTX) != 0);
  if (foreign || shared) {
    fail(
        "another user could tamper with the session: {} {}. Use chown and chmod go-w on it, or "
        "name another directory with --session-dir",
        path.native(), foreign ? "belongs to one" : "is writable by others");
  }
}

void refuse_unsafe_ancestors(const Path& path) {
  for (Path step : {path, std::filesystem::weakly_canonical(path)}) {
    for (; step.has_relative_path(); step = step.parent_path()) {
      struct stat status {};
      if (lstat(step.c_str(), &status) == 0) refuse_if_others_control(status, step, true);
    }
  }
}

Directory::Creation creation_inside(const Path& directory, Policy policy) {
  if (policy == Policy::system) return {.ignore_umask = true};
  struct stat status {};
  if (geteuid() != 0 || stat(directory.c_str(), &status) != 0 || status.st_uid == 0) return {};
  return {.owner = Directory::Owner{status.st_uid, status.st_gid}};
}

void create_missing(const Path& path, Policy policy) {
  struct stat status {};
  if (stat(path.c_str(), &status) == 0 || !path.has_relative_path()) return;
  const Path parent = path.parent_path();
  create_missing(parent, policy);
  if (path.has_filename()) {
    Directory::open(parent, creation_inside(parent, policy)).subdirectory(path.filename());
  }
}

Directory open_root(const Path& given, Policy policy) {
  const Path path = std::filesystem::absolute(given).lexically_normal();
  if (policy == Policy::system) refuse_unsafe_ancestors(path);
  try {
    create_missing(path, policy);
    Directory root = Directory::open(path, creation_inside(path, policy));
    if (faccessat(root.fd(), ".", W_OK, 0) != 0) fail_errno("write in", path.native());
    return root;
  } catch (const Error& error) {
    fail("{}{}", error.what(), kAnotherDirectory);
  }
}

Directory open_samples(const Directory& root, Policy policy) {
  if (policy == Policy::system) refuse_if_others_control(status_of(root.fd()), root.path(), false);
  Directory samples = root.subdirectory("samples");
  if (policy == Policy::system) {
    refuse_if_others_control(status_of(samples.fd()), samples.path(), false);
  }
  return samples;
}

// The file holds the recorder's pid, as OProfile's did, but only the lock on it counts.
UniqueFd take_lock(const Directory& root, Policy policy) {
  // Whoever can open the file can lock it, and so keep the daemon from starting.
  UniqueFd file = root.open_for_writing(kLockName, policy == Policy::system ? 0600 : 0644);
  if (flock(file.get(), LOCK_EX | LOCK_NB) != 0) {
    if (errno != EWOULDBLOCK) fail_errno("lock", root.path_of(kLockName));
    const auto holder = parse_number(read_all(file.get(), 32).value_or(""));
    fail(
        "another profiler{} is already recording in {}; stop it first, or name another directory "
        "with --session-dir",
        holder ? fmt::format(" (pid {})", *holder) : "", root.path().native());
  }
  // A full disk must not keep anyone from deleting samples, so the pid is optional.
  if (ftruncate(file.get(), 0) == 0) dprintf(file.get(), "%d", getpid());
  return file;
}

// In two steps, so that neither a reader nor a crash meets half a session.
void remove_session(const Directory& samples, const std::string& name) {
  constexpr char kDoomed[] = ".deleted";
  samples.remove(kDoomed);
  if (!samples.has(name)) return;
  samples.rename(name, kDoomed);
  samples.remove(kDoomed);
}

}  // namespace

SessionDirectory::SessionDirectory(const Path& path, Policy policy)
    : root_(open_root(path, policy)),
      samples_(open_samples(root_, policy)),
      lock_(take_lock(root_, policy)) {}

bool SessionDirectory::has_session(std::string_view name) const {
  return samples_.has(std::string(name));
}

void SessionDirectory::rotate() const {
  if (!has_session(kCurrentSession)) return;
  remove_session(samples_, kPreviousSession);
  samples_.rename(kCurrentSession, kPreviousSession);
}

void SessionDirectory::reset() const {
  remove_session(samples_, kCurrentSession);
}

void SessionDirectory::save(const std::string& name) const {
  if (name.empty() || name[0] == '.' || name.find('/') != std::string::npos ||
      printable(name) != name) {
    fail("\"{}\" cannot name a session: use a plain name that has no slash and no leading dot",
         printable(name));
  }
  if (has_session(name)) {
    throw Error(fmt::format("session {} already exists", samples_.path_of(name))).verbatim();
  }
  samples_.rename(kCurrentSession, name);
}

void SessionDirectory::append_log(const std::string& file_name, std::string_view text) const {
  const UniqueFd log = samples_.open_for_writing(file_name);
  fcntl(log.get(), F_SETFL, O_APPEND);
  write_all(log.get(), text, samples_.path_of(file_name));
}

bool SessionDirectory::still_exists() const {
  struct stat named {};
  return stat(samples_.path().c_str(), &named) == 0 &&
         is_same_file(named, status_of(samples_.fd()));
}

}  // namespace op
