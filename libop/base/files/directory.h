#pragma once

#include <sys/types.h>

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "libop/base/files/files.h"

namespace op {

// An open directory that root can write in safely although someone else may own it: every
// operation takes a plain name and follows no symbolic link. Failures throw Error.
class Directory {
 public:
  struct Owner {
    uid_t user;
    gid_t group;
  };
  // What new files and subdirectories are like.
  struct Creation {
    std::optional<Owner> owner;
    bool ignore_umask = false;
  };

  static Directory open(const Path& path, const Creation& creation);

  int fd() const { return fd_.get(); }
  const Path& path() const { return path_; }
  std::string path_of(const std::string& name) const { return path_ / name; }

  bool has(const std::string& name) const;
  std::vector<std::string> list() const;

  // Creates it if need be.
  Directory subdirectory(const std::string& name) const;
  // A regular file with no other link to it, created if need be.
  UniqueFd open_for_writing(const std::string& name, mode_t mode = 0644) const;
  // Replaces the file in one step. Its bytes are on the disk before its name is.
  void replace_file(const std::string& name, std::string_view bytes, mode_t mode = 0644) const;
  void rename(const std::string& from, const std::string& to) const;
  // A file or a whole tree; a name that is not there is no error.
  void remove(const std::string& name) const;

 private:
  Directory(UniqueFd fd, Path path, const Creation& creation);
  void adopt(int fd, mode_t mode) const;

  UniqueFd fd_;
  Path path_;
  Creation creation_;
};

}  // namespace op
