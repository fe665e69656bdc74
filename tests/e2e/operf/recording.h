#pragma once

#include <gmock/gmock.h>
#include <sys/resource.h>

#include <csignal>

#include "libop/base/text.h"
#include "libop/session/reading/session_reader.h"
#include "tests/support/command.h"
#include "tests/support/paths.h"

namespace op::test {

using testing::HasSubstr;

inline constexpr char kAttached[] = "to stop profiling";

// Runs operf in a directory of its own, and reads what it recorded.
class OperfTest : public testing::Test {
 protected:
  void SetUp() override { SKIP_UNLESS_SAMPLING(); }

  Words operf(const Words& arguments) const {
    Words command{tool("operf"), "--session-dir", dir_ / "data"};
    command.insert(command.end(), arguments.begin(), arguments.end());
    return command;
  }
  static std::string pid_option(const Process& process) {
    return "--pid=" + std::to_string(process.pid());
  }

  std::string lifecycles() const {
    return compile("lifecycles.c", dir_ / "lifecycles", {"-pthread"});
  }
  std::string spinner(const std::string& file, const std::string& function,
                      Words flags = {}) const {
    flags.push_back("-DNAME=" + function);
    return compile("named_spin.c", dir_ / file, flags);
  }

  // Attaches to a workload that waits for SIGUSR1, and records until it ends.
  Result record_waiting(Process& workload, Words arguments = {},
                        const RunOptions& options = {}) const {
    EXPECT_TRUE(workload.wait_for_output("ready"));
    arguments.push_back(pid_option(workload));
    Process recorder(operf(arguments), options);
    EXPECT_TRUE(recorder.wait_for_output(kAttached));
    workload.signal(SIGUSR1);
    return recorder.wait();
  }

  Session session(const std::string& name = "current") const {
    Session read = read_session(dir_ / ("data/samples/" + name));
    EXPECT_TRUE(read.info.ledger().balances()) << format_ledger(read.info.ledger());
    EXPECT_THAT(read.warnings, testing::IsEmpty());
    return read;
  }

  // The samples whose innermost frame is in the image with this base name.
  double samples_in(std::string_view image, MetricId event = 0) const {
    const Profile profile = session().profile;
    double samples = 0;
    for (const Count& count : profile.counts) {
      const Frame& leaf = profile.frames[profile.stacks[count.stack].frame];
      if (count.metric == event && base_name(profile.images[leaf.image].path) == image) {
        samples += static_cast<double>(count.samples);
      }
    }
    return samples;
  }

  // What `opreport -l` gives a function.
  double samples_of(const std::string& function, const Words& specification = {}) const {
    Words command{tool("opreport"), "--session-dir", dir_ / "data", "-l"};
    command.insert(command.end(), specification.begin(), specification.end());
    for (const std::string& line : split(run_ok(command), '\n')) {
      if (line.ends_with(" " + function)) return std::stod(line);
    }
    return 0;
  }

  // Root in a container may not.
  static std::function<void()> limit(int resource, rlim_t soft, rlim_t hard) {
    return [=] {
      const rlimit limits{soft, hard};
      setrlimit(resource, &limits);
    };
  }

  TempDir dir_;
};

// A timer and a thread's clock disagree while a virtual CPU is kept waiting. This still tells
// samples that were halved or counted twice. Give each use an exact twin among the ExactCounts
// tests, which replay records.
MATCHER_P(IsAbout, expected, "is about " + testing::PrintToString(expected)) {
  return arg > 0.6 * expected && arg < 1.5 * expected;
}

}  // namespace op::test
