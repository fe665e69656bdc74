#include "daemon/record/system/own_builds.h"

#include <gtest/gtest.h>

#include "libop/base/clock.h"

namespace op {
namespace {

TEST(OwnBuilds, AreWhatNoPackageInstalledOrWhatWasInstalledJustNow) {
  constexpr uint64_t kDayNs = 86'400 * kSecondNs;
  for (const char* path : {"/home/a/x/.libs/libx.so", "/home/a/.cache/bazel/x", "/tmp/a.out",
                           "/usr/src/app/x", "/srv/usr/x"}) {
    EXPECT_TRUE(is_own_build(path, kDayNs)) << path;
  }
  for (const char* path : {"/usr/bin/gcc", "/lib64/ld.so", "/home/a/.rustup/x/rustc",
                           "/root/.pyenv/x/python", "/srv/venv/lib/site-packages/x.so"}) {
    EXPECT_FALSE(is_own_build(path, kDayNs)) << path;
    EXPECT_TRUE(is_own_build(path, kSecondNs)) << path;
  }
}

}  // namespace
}  // namespace op
