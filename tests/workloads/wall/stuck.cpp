// Leaves a thread waiting for ever on each of the C++ library's locks, and prints "ready".
#include <sys/prctl.h>

#include <condition_variable>
#include <cstdio>
#include <mutex>
#include <shared_mutex>
#include <thread>

namespace app {
std::mutex plain;
std::shared_mutex shared;
std::condition_variable news;
}  // namespace app

template <typename Wait>
std::thread start(const char* name, Wait wait) {
  return std::thread([=] {
    prctl(PR_SET_NAME, name);
    wait();
  });
}

int main() {
  app::plain.lock();
  app::shared.lock();
  std::thread locker = start("in_mutex", [] { app::plain.lock(); });
  start("in_reader", [] { app::shared.lock_shared(); }).detach();
  start("in_writer", [] { app::shared.lock(); }).detach();
  start("in_condition", [] {
    std::mutex own;
    std::unique_lock lock(own);
    app::news.wait_for(lock, std::chrono::hours(1));
  }).detach();
  std::thread joiner = start("in_join", [&] { locker.join(); });
  std::puts("ready");
  std::fflush(stdout);
  joiner.join();
}
