#pragma once

#include <string>
#include <string_view>

#include "libop/base/files/directory.h"
#include "libop/base/files/files.h"

namespace op {

// Where the tools record, and look first, without --session-dir.
inline constexpr char kDefaultSessionDir[] = "oprofile_data";
inline constexpr char kCurrentSession[] = "current";
inline constexpr char kPreviousSession[] = "previous";

// A --session-dir, created if need be and locked against other recorders while this lives.
// No symbolic link inside it is ever followed.
class SessionDirectory {
 public:
  enum class Policy {
    // operf and opimport. What root writes in a user's directory belongs to that user.
    personal,
    // The daemon. Everyone may read it; it is refused if another user could tamper with it.
    system,
  };

  // Throws, naming the other process, if it is in use.
  SessionDirectory(const Path& path, Policy policy);

  const Path& path() const { return root_.path(); }
  const Directory& root() const { return root_; }
  const Directory& samples() const { return samples_; }

  bool has_session(std::string_view name) const;
  // Deletes samples/previous and renames samples/current to it.
  void rotate() const;
  // Deletes samples/current.
  void reset() const;
  // Renames samples/current. Throws if `name` is taken or is not a plain file name.
  void save(const std::string& name) const;
  // Appends to samples/FILE_NAME.
  void append_log(const std::string& file_name, std::string_view text) const;
  // False once the directory has been deleted or moved away.
  bool still_exists() const;

 private:
  Directory root_;
  Directory samples_;
  UniqueFd lock_;
};

}  // namespace op
