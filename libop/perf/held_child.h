#pragma once

#include <sys/types.h>

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "libop/base/files/unique_fd.h"
#include "libop/base/program/environment.h"

namespace op {

// How a process ended.
struct Ending {
  int exit_code = 0;
  int signal = 0;  // not 0: it was killed

  int shell_status() const { return signal != 0 ? 128 + signal : exit_code; }
};

// A command that has been forked but waits before its exec, so that events can be opened on it.
// It keeps the limits, signal mask and signal actions that this process has when it is made.
// Whatever goes wrong, it is not left behind: the destructor kills and reaps it.
class HeldChild {
 public:
  // Throws if the program cannot be found or is not executable. `prepare` runs in the child, and
  // may do no more than a signal handler.
  explicit HeldChild(const std::vector<std::string>& command,
                     const std::function<void()>& prepare = {});
  HeldChild(const HeldChild&) = delete;
  HeldChild& operator=(const HeldChild&) = delete;
  ~HeldChild();

  pid_t pid() const { return pid_; }
  const std::string& program() const { return program_; }

  // Lets it run, and returns once the exec has succeeded. Throws if that fails.
  void release(const Environment& environment = Environment::of_this_process());
  void signal(int number) const;

  // Nothing while it runs. SIGCHLD or watch_process says when to ask.
  std::optional<Ending> try_wait();
  Ending wait();

 private:
  std::optional<Ending> reap(int flags);

  std::string program_;
  pid_t pid_ = 0;
  UniqueFd channel_;
  std::optional<Ending> ending_;
};

}  // namespace op
