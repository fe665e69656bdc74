#pragma once

#include <functional>
#include <string>
#include <vector>

#include "libop/base/error.h"
#include "libop/base/files/files.h"
#include "libpp/select/specification.h"

namespace op {

// A session's directory, held open so that it stays the same session when operf renames it.
class HeldSession {
 public:
  explicit HeldSession(const Path& directory);

  const Path& original() const { return original_; }
  const std::string& name() const { return name_; }
  const Path& path() const { return path_; }  // leads to it, whatever it is called now
  bool was_deleted() const;
  // `text` with original() in the place of path().
  std::string as_given(const std::string& text) const;

 private:
  Path original_;
  std::string name_;
  UniqueFd fd_;
  Path path_;
};

// Calls `read` with the sessions that `specification` names. Calls it again if a recorder deleted
// one of them meanwhile, or if it failed while one was making a new session.
void read_held_sessions(const Specification& specification, const Path& session_dir,
                        std::vector<HeldSession>& sessions, const std::function<void()>& read);

}  // namespace op
