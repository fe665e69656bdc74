#pragma once

#include <gmock/gmock.h>

#include <csignal>
#include <string>

#include "libop/base/text.h"
#include "libop/session/reading/session_reader.h"
#include "tests/support/command.h"
#include "tests/support/paths.h"

namespace op::test {

using testing::ContainsRegex;
using testing::HasSubstr;
using testing::Not;
using testing::StartsWith;

// A settings directory, a session directory and so a daemon of the test's own.
class DaemonTest : public testing::Test {
 protected:
  void SetUp() override {
    SKIP_UNLESS_ROOT();
    SKIP_UNLESS_SAMPLING_CPUS();
    ok({"--session-dir=" + session_dir_});
    const Result init = opcontrol({"--init"});
    ASSERT_EQ(init.status, 0) << init;
  }
  void TearDown() override { opcontrol({"--deinit"}); }

  RunOptions options(bool unprivileged = false) const {
    return {.directory = directory_.path(),
            .environment = {"OPROFILE_CONFIG_DIR=" + config_dir_},
            .unprivileged = unprivileged};
  }
  Result opcontrol(Words arguments, bool unprivileged = false) const {
    arguments.insert(arguments.begin(), tool("opcontrol"));
    return run(arguments, options(unprivileged));
  }
  std::string ok(const Words& arguments) const {
    const Result result = opcontrol(arguments);
    EXPECT_EQ(result.status, 0) << arguments[0] << ": " << result;
    return result.out;
  }
  // As an ordinary user.
  std::string report(Words arguments) const {
    arguments.insert(arguments.begin(), {tool("opreport"), "--session-dir=" + session_dir_});
    return run_ok(arguments, options(true));
  }

  // 0 if there is no daemon.
  pid_t daemon_pid() const {
    const std::string line = split(ok({"--status"}), '\n').at(0);
    return parse_number<pid_t>(split(line, ' ').back()).value_or(0);
  }
  std::string log() const { return read_file(session_dir_ + "/samples/oprofiled.log"); }
  Session session(const std::string& name = "current") const {
    return read_session(session_dir_ + "/samples/" + name);
  }

  const std::string& workload() {
    if (workload_.empty()) workload_ = compile("split.c", directory_ / "split", {"-g"});
    return workload_;
  }
  void work(double seconds) { run_ok({workload(), std::to_string(seconds)}); }

  // The CPU time in one image, by the weights of CPU_CLOCK.
  static double seconds_in(const Session& session, const std::string& path) {
    const Profile& profile = session.profile;
    double seconds = 0;
    for (const Count& count : profile.counts) {
      const ImageId image = profile.frames[profile.stacks[count.stack].frame].image;
      if (profile.images[image].path == path) seconds += static_cast<double>(count.weight) * 1e-9;
    }
    return seconds;
  }
  double work_seconds(const std::string& name = "current") {
    return seconds_in(session(name), workload());
  }
  // For a workload that runs until the test ends it.
  bool samples_arrive_in(const std::string& image) const {
    return eventually(
        [&] { return ok({"--dump"}).empty() && seconds_in(session(), image) > 0.02; });
  }
  static auto about(double seconds) { return testing::DoubleNear(seconds, 0.2 * seconds + 0.01); }
  void start(Words settings = {}) const {
    settings.insert(settings.end(), {"--event=CPU_CLOCK:500000", "--start"});
    ok(settings);
  }

  TempDir directory_;
  std::string config_dir_ = directory_ / "config";
  std::string session_dir_ = directory_ / "session";
  std::string workload_;
};

}  // namespace op::test
