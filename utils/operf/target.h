#pragma once

#include <poll.h>
#include <sys/signalfd.h>

#include <array>
#include <optional>
#include <string>

#include "libop/perf/held_child.h"
#include "libop/session/processes.h"
#include "utils/operf/command_line.h"
#include "utils/operf/inheritance.h"

namespace op {

// What operf profiles, and when that is over: it has ended, or the user has said to stop.
// Making one takes over every signal that would end operf, after a command has been forked.
class Target {
 public:
  // `command` is the request's, as it is to be run.
  Target(const OperfRequest& request, const Arguments& command, const Inheritance& inheritance,
         const Notify& notify);

  const std::vector<pid_t>& pids() const { return pids_; }
  // The file that a command runs; empty for other targets.
  std::string program() const { return child_ ? child_->program() : ""; }
  const std::string& description() const { return description_; }

  // Lets a command run.
  void start(const Environment& environment);
  // Those that become readable when is_over() may have changed.
  std::array<pollfd, 2> descriptors() const;
  // The first signal to stop is passed on to a command, which may clean up; the second kills it.
  bool is_over();
  // Whether sampling is wanted, if a signal has said so since the last call.
  std::optional<bool> take_sampling_wish() { return std::exchange(sampling_wish_, std::nullopt); }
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
  bool have_processes_ended();
  void on_signal(const signalfd_siginfo& info);
  void on_stop(int signal, bool command_has_it);

  std::optional<HeldChild> child_;
  std::vector<pid_t> pids_;
  std::string description_ = kWholeSystem;
  std::vector<pid_t> awaited_;  // those that are not our child, and may still run
  UniqueFd last_awaited_;
  UniqueFd signals_;
  const bool is_pausable_;
  std::optional<bool> sampling_wish_;
  bool command_ignores_sigint_ = false;
  bool was_interrupted_ = false;
  int stops_ = 0;
  uint64_t stopped_ns_ = 0;
};

// Whether a signal to stop has come since the last Target took any.
bool is_interruption_pending();

}  // namespace op
