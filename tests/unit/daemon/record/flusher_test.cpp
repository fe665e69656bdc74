#include "daemon/record/flusher.h"

#include <gtest/gtest.h>

#include "libop/base/clock.h"
#include "libop/base/error.h"

namespace op::test {
namespace {

struct FillingDisk final : ProfileSink {
  void flush(const Profile&, const Ledger& ledger) override {
    if (is_full) fail("no space");
    stored += ledger;
  }
  void keep_image(const Image&, const ImageCopy&) override {}
  void rewrite(const Image&, const std::function<void(Profile&)>&) override {}

  bool is_full = false;
  Ledger stored;
};

TEST(Flusher, AFailedWriteIsCountedInTheNextThatWorks) {
  FillingDisk disk;
  Flusher flusher(nullptr);
  for (const bool is_full : {false, true, true, false}) {
    disk.is_full = is_full;
    flusher.start({.batch = {.ledger = {10, 9, {{loss::kNoMapping, 1}}}}, .sink = &disk});
    ASSERT_TRUE(flusher.wait(60 * kSecondNs));
    EXPECT_EQ(flusher.outcome().error, is_full ? "no space" : "");
  }
  EXPECT_EQ(disk.stored, (Ledger{40, 18, {{loss::kNoMapping, 2}, {loss::kWriteFailed, 20}}}));
  EXPECT_EQ(flusher.outcome().ledger, disk.stored);
}

}  // namespace
}  // namespace op::test
