#pragma once

#include <sys/resource.h>

#include <array>
#include <csignal>

namespace op {

// What a command inherits and recording changes, as it was when this was made. Each run of a series
// gets it back, and so starts as the first did.
class Inheritance {
 public:
  Inheritance() {
    sigprocmask(SIG_BLOCK, nullptr, &blocked_);
    getrlimit(RLIMIT_NOFILE, &descriptors_);
    for (size_t i = 0; i < kSignals.size(); ++i) sigaction(kSignals[i], nullptr, &actions_[i]);
  }

  // In a child that has just been forked.
  void restore() const {
    for (size_t i = 0; i < kSignals.size(); ++i) sigaction(kSignals[i], &actions_[i], nullptr);
    setrlimit(RLIMIT_NOFILE, &descriptors_);
    sigprocmask(SIG_SETMASK, &blocked_, nullptr);
  }

 private:
  static constexpr std::array kSignals{SIGPIPE, SIGXFSZ, SIGCHLD};

  sigset_t blocked_{};
  rlimit descriptors_{};
  std::array<struct sigaction, kSignals.size()> actions_{};
};

}  // namespace op
