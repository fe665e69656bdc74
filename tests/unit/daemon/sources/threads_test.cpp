#include "daemon/sources/threads.h"

#include <gtest/gtest.h>
#include <pthread.h>

#include <csignal>
#include <system_error>

namespace op::test {
namespace {

bool blocks_signal(int signal) {
  sigset_t blocked;
  pthread_sigmask(SIG_BLOCK, nullptr, &blocked);
  return sigismember(&blocked, signal) == 1;
}

TEST(QuietThread, BlocksSignalsForItselfAlone) {
  ASSERT_FALSE(blocks_signal(SIGTSTP));
  bool was_blocked = false;
  start_quiet_thread([&] { was_blocked = blocks_signal(SIGTSTP); }).join();
  EXPECT_TRUE(was_blocked);
  EXPECT_FALSE(blocks_signal(SIGTSTP));
}

TEST(QuietThread, OneThatCannotStartLeavesItsMakersSignalsAlone) {
  pthread_attr_t usual;
  pthread_attr_t impossible;
  ASSERT_EQ(pthread_getattr_default_np(&usual), 0);
  pthread_attr_init(&impossible);
  pthread_attr_setstacksize(&impossible, size_t{1} << 60);
  ASSERT_EQ(pthread_setattr_default_np(&impossible), 0);

  EXPECT_THROW(start_quiet_thread([] {}).join(), std::system_error);
  EXPECT_FALSE(blocks_signal(SIGTSTP));

  pthread_setattr_default_np(&usual);
  pthread_attr_destroy(&impossible);
  pthread_attr_destroy(&usual);
}

}  // namespace
}  // namespace op::test
