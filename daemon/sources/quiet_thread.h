#pragma once

#include <csignal>
#include <functional>
#include <thread>

namespace op {

// Starts a thread that blocks every signal. With SIGXFSZ blocked, a write past the limit just
// fails.
inline std::thread start_quiet_thread(std::function<void()> work) {
  sigset_t all;
  sigset_t before;
  sigfillset(&all);
  pthread_sigmask(SIG_SETMASK, &all, &before);  // a thread starts with its maker's mask
  std::thread thread(std::move(work));
  pthread_sigmask(SIG_SETMASK, &before, nullptr);
  return thread;
}

}  // namespace op
