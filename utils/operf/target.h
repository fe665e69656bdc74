#pragma once

#include <poll.h>
#include <sys/signalfd.h>

#include <array>
#include <optional>
#include <string>

#include "libop/perf/held_child.h"
#include "utils/operf/command_line.h"
#include "utils/operf/inheritance.h"

namespace op {

// What operf profiles, and when that is over: it has ended, or the user has said to stop.
// Making one takes over every signal that would end operf, after a command has been forked.
class Target {
 public:
  Target(const OperfRequest& request, const Inheritance& inheritance);

  pid_t pid() const { return pid_; }
  const std::string& description() const { return description_; }

  // Lets a command run.
  void start();
  // Those that become readable when is_over() may have changed.
  std::array<pollfd, 2> descriptors() const;
  // The first signal to stop is passed on to a command, which may clean up; the second kills it.
  bool is_over();
  // Has the same effect as SIGTERM.
  void stop();

  // Of a command that has ended.
  std::optional<Ending> ending();
  // Whether the kernel takes every event off the command as it starts.
  bool is_off_limits() const;
  bool was_stopped() const { return stops_ != 0; }
  // By a signal, and not only by stop().
  bool was_interrupted() const { return was_interrupted_; }

 private:
  void take_signals();
  void on_signal(const signalfd_siginfo& info);
  void on_stop(int signal, bool command_has_it);

  std::optional<HeldChild> child_;
  pid_t pid_ = 0;
  std::string description_ = "the whole system";
  UniqueFd process_;  // one that is not our child
  UniqueFd signals_;
  bool command_ignores_sigint_ = false;
  bool was_interrupted_ = false;
  int stops_ = 0;
  uint64_t stopped_ns_ = 0;
};

// Whether a signal to stop has come since the last Target took any.
bool is_interruption_pending();

}  // namespace op
