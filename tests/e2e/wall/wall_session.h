#pragma once

#include <map>
#include <string>

#include "libop/session/reading/session_reader.h"
#include "tests/support/command.h"

namespace op::test {

// The stored time of a wall-clock session, with the functions of one program named by nm.
class WallSession {
 public:
  // Each field that is set must match.
  struct Filter {
    int32_t tid = 0;
    std::string thread;
    std::string state;
    std::string wait;
    std::string under;      // a function on the stack
    bool is_whole = false;  // the stack reaches the thread's start
    bool has_kernel_frames = false;
  };

  WallSession(const Path& session_dir, const std::string& program);

  double ns(const Filter& filter) const;
  // The value of a label that most of the thread's blocked time has; "all" if it has none.
  std::string label(const std::string& thread, std::string_view tag) const;
  int32_t tid_of(const std::string& thread) const;
  Ledger ledger() const { return session_.info.ledger(); }

 private:
  bool matches(const Count& count, const Filter& filter) const;

  Session session_;
  std::string program_;
  std::map<std::string, std::pair<uint64_t, uint64_t>> functions_;  // start and size
};

}  // namespace op::test
