#include <gmock/gmock.h>

#include "tests/e2e/manual/tools.h"

namespace op::test {
namespace {

TEST(Install, AnInstalledTreeWorksAfterItIsMoved) {
  const TempDir directory;
  run_ok({"cmake", "--install", build_path(""), "--prefix", directory / "first"});
  const Path prefix = directory / "moved here";
  std::filesystem::rename(directory / "first", prefix);
  for (const std::string& name : tool_names()) {
    EXPECT_TRUE(exists(prefix / "share/man/man1" / (name + ".1"))) << name;
    EXPECT_TRUE(exists(prefix / "share/bash-completion/completions" / name)) << name;
    EXPECT_THAT(run_ok({prefix / "bin" / name, "--version"}), testing::HasSubstr("2.0.0"));
  }
  EXPECT_TRUE(exists(prefix / "include/opagent.h"));

  SKIP_UNLESS_SAMPLING();
  const RunOptions there{.directory = directory.path()};
  run_ok({prefix / "bin/operf", "-g", compile("split.c", directory / "split")}, there);
  EXPECT_THAT(run_ok({prefix / "bin/opreport", "--format=folded"}, there),
              testing::HasSubstr(";main;heavy "));
  run_ok({prefix / "bin/operf", "--heap", compile("heap/shares.c", directory / "shares")}, there);
  EXPECT_THAT(run_ok({prefix / "bin/opreport", "--format=folded", "event:ALLOCATIONS"}, there),
              testing::HasSubstr(";main;large 1\n"));
}

}  // namespace
}  // namespace op::test
