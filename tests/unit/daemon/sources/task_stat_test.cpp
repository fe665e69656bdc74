#include "daemon/sources/proc/task_stat.h"

#include <gtest/gtest.h>
#include <unistd.h>

#include "libop/base/clock.h"

namespace op::test {
namespace {

TEST(TaskStat, ANameMayLookLikeTheFieldsAfterIt) {
  const TaskStat stat =
      parse_task_stat(
          "12 (a) R 1 (b) S 7 12 12 0 -1 4194368 90 0 0 0 14 15 16 17 20 0 1 0 2200 "
          "8192 300 18446744073709551615 4096 8192 140000 0 0\n")
          .value_or(TaskStat());
  EXPECT_EQ(stat.name, "a) R 1 (b");
  EXPECT_EQ(stat.state, 'S');
  EXPECT_EQ(stat.parent, 7);
  EXPECT_TRUE(stat.is_fork_without_exec);
  EXPECT_EQ(stat.own.user_ns, 14 * stat_tick_ns());
  EXPECT_EQ(stat.own.system_ns, 15 * stat_tick_ns());
  EXPECT_EQ(stat.reaped.user_ns, 16 * stat_tick_ns());
  EXPECT_EQ(stat.reaped.system_ns, 17 * stat_tick_ns());
  EXPECT_EQ(stat.start_ns, 2200 * stat_tick_ns());
  EXPECT_EQ(stat.stack_start, 140000U);
  for (const char* text : {"", "12 (a", "12 (a)", ") S ("})
    EXPECT_FALSE(parse_task_stat(text)) << text;
}

TEST(TaskStat, AgreesWithWhatThisProcessKnowsOfItself) {
  const TaskStat stat = read_thread_stat(getpid(), gettid()).value_or(TaskStat());
  EXPECT_EQ(stat.state, 'R');
  EXPECT_EQ(stat.parent, getppid());
  EXPECT_LE(stat.start_ns, clock_ns(CLOCK_BOOTTIME));
  EXPECT_EQ(inner_id_of(gettid()), gettid());
}

}  // namespace
}  // namespace op::test
