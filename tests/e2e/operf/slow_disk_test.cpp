#include "tests/e2e/operf/recording.h"

namespace op::test {
namespace {

using SlowDisk = OperfTest;

// The ring holds a quarter of a second.
TEST_F(SlowDisk, ABinaryThatIsSlowToReadCostsNoSampleAndNoStack) {
  const std::string disk = compile("slow_disk.c", dir_ / "disk.so", {"-shared", "-fPIC"});
  const Result result =
      run(operf({"-g", spinner("slow", "work"), "0.8"}),
          {.environment = {"LD_PRELOAD=" + disk, "ASAN_OPTIONS=verify_asan_link_order=0"}});
  ASSERT_THAT(result.err, HasSubstr("the disk stalls"));
  const Ledger ledger = session().info.ledger();
  EXPECT_EQ(counter(ledger.lost, loss::kRingOverflow), 0) << result;
  EXPECT_LE(ledger.total_cut_stacks(), 2) << format_ledger(ledger);
  EXPECT_THAT(samples_of("work"), IsAbout(800));
}

}  // namespace
}  // namespace op::test
