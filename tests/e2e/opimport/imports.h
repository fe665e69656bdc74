#pragma once

#include <gmock/gmock.h>

#include "libop/session/reading/session_reader.h"
#include "tests/support/command.h"
#include "tests/support/paths.h"

namespace op::test {

// A scratch directory that is also HOME, so that perf's cache of binaries starts empty.
class ImportTest : public testing::Test {
 protected:
  RunOptions here() const {
    return {.directory = dir_.path(), .environment = {"HOME=" + dir_.path().native()}};
  }
  Result run_tool(const std::string& name, Words arguments) const {
    arguments.insert(arguments.begin(), {tool(name), "--session-dir=" + dir_ / "session"});
    return run(arguments, here());
  }
  Session imported() const { return read_session(dir_ / "session/samples/current"); }

  TempDir dir_;
};

}  // namespace op::test
