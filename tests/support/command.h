#pragma once

#include <sys/types.h>

#include <functional>
#include <ostream>
#include <string>
#include <vector>

#include "libop/base/files/files.h"
#include "tests/support/skip.h"

namespace op::test {

using Words = std::vector<std::string>;

struct RunOptions {
  Path directory;     // empty: the test's own
  Words environment;  // NAME=VALUE, added to the test's own
  std::string input;
  bool unprivileged = false;          // as nobody, if the test runs as root
  std::function<void()> before_exec;  // in the child: limits, affinity
};

struct Result {
  int status = 0;  // the exit status, or 128 plus the signal
  std::string out;
  std::string err;
};
std::ostream& operator<<(std::ostream& stream, const Result& result);

// A command in its own process group, which is killed if the test does not wait for it.
class Process {
 public:
  explicit Process(const Words& command, const RunOptions& options = {});
  Process(const Process&) = delete;
  Process& operator=(const Process&) = delete;
  ~Process();

  pid_t pid() const { return pid_; }
  void signal(int number) const;
  // Waits until stdout or stderr holds `text`; false if that takes a minute.
  bool wait_for_output(std::string_view text) const;
  Result wait();

 private:
  pid_t pid_ = 0;
  UniqueFd out_;
  UniqueFd err_;
};

Result run(const Words& command, const RunOptions& options = {});
// Gives stdout. Throws, which fails the test, unless the command exits 0.
std::string run_ok(const Words& command, const RunOptions& options = {});

// Polls `condition`; false if it is still false after a minute.
bool eventually(const std::function<bool()>& condition);

// Builds tests/workloads/SOURCE as `output` with `COMPILER -O2 FLAGS`, and gives `output`.
// The compiler is gcc or g++ by default.
std::string compile(const std::string& source, const std::string& output, const Words& flags = {},
                    std::string compiler = {});

// For a child of the test. Does nothing unless the test runs as root.
void become_nobody();

}  // namespace op::test
