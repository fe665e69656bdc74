#pragma once

#include <sys/types.h>

#include <csignal>
#include <optional>

#include "libop/base/files/files.h"
#include "utils/optop/command_line.h"

namespace op {

// An operf that records for optop. It ends with this object, and so do its command and its
// temporary session.
class OwnRecorder {
 public:
  // With `holds_output`, what operf and the command print on a terminal waits until the end.
  // The command starts with `signal_mask`.
  OwnRecorder(const TopRequest& request, bool holds_output, const sigset_t& signal_mask);
  OwnRecorder(const OwnRecorder&) = delete;
  OwnRecorder& operator=(const OwnRecorder&) = delete;
  ~OwnRecorder();

  const Path& session_dir() const { return session_dir_; }

  // The last thing that operf said before it started, if that is being held; empty if there is
  // none.
  std::string held_notice() const;
  // Its exit status, once it has ended.
  std::optional<int> status();
  // Ends it, waits, prints the output that was held, and gives its status.
  int finish();

 private:
  [[noreturn]] void become_operf(const Arguments& command, bool has_command, pid_t parent,
                                 const sigset_t& signal_mask) const;
  void clean_up() const;

  Path session_dir_;
  bool is_temporary_;
  UniqueFd held_output_;
  pid_t pid_ = 0;
  std::optional<int> status_;
};

}  // namespace op
