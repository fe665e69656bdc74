#include "daemon/control/socket/client.h"

#include <gmock/gmock.h>
#include <sys/socket.h>

#include <future>

#include "daemon/control/halted_process.h"
#include "daemon/control/socket/server.h"
#include "libop/base/error.h"
#include "tests/support/command.h"
#include "tests/support/paths.h"

namespace op::test {
namespace {

using namespace std::chrono_literals;
using testing::HasSubstr;
using testing::ThrowsMessage;

// The test is the daemon: running, but with no hurry to answer.
class SlowDaemon : public testing::Test {
 protected:
  TempDir directory_;
  ControlServer server_{{.runtime = directory_ / "run"}};
  ControlClient client_{directory_ / "run", /*patience=*/10ms};
};

TEST_F(SlowDaemon, IsWaitedFor) {
  auto reply = std::async(std::launch::async, [&] { return client_.ask({Command::dump}); });
  std::vector<Call> calls;
  ASSERT_TRUE(eventually([&] { return !(calls = server_.take_calls()).empty(); }));
  EXPECT_EQ(reply.wait_for(300ms), std::future_status::timeout);
  calls[0].answer({.text = "done"});
  EXPECT_EQ(reply.get(), "done");
}

TEST_F(SlowDaemon, IsGivenUpOnWhenNoMoreCanWaitForIt) {
  const UniqueFd directory(open((directory_ / "run").c_str(), O_PATH));
  const sockaddr_un address = socket_address(directory.get());
  while (connect(UniqueFd(socket(AF_UNIX, SOCK_SEQPACKET | SOCK_NONBLOCK, 0)).get(),
                 reinterpret_cast<const sockaddr*>(&address), sizeof(address)) == 0) {
  }
  EXPECT_THAT([&] { client_.status(); }, ThrowsMessage<Error>(HasSubstr("does not answer")));
}

TEST(Halt, IsADebuggerOrAFrozenCgroupButNotASlowDisk) {
  const TempDir root;
  std::filesystem::create_directories(root / "proc/7");
  std::filesystem::create_directories(root / "sys/fs/cgroup/a.service");
  write_file(root / "proc/7/cgroup", "1:cpu:/\n0::/a.service\n");
  const auto reason = [&](const std::string& state, const std::string& frozen) {
    write_file(root / "proc/7/status", "Name:\tx\nState:\t" + state + "\nTracerPid:\t9\n");
    write_file(root / "sys/fs/cgroup/a.service/cgroup.events", "populated 1\nfrozen " + frozen);
    return halt_of(7, root.path()).value_or(Halt{}).reason;
  };
  EXPECT_EQ(reason("D (disk sleep)", "0"), "");
  EXPECT_EQ(reason("t (tracing stop)", "0"), "is held by a debugger, pid 9");
  EXPECT_EQ(reason("S (sleeping)", "1"), "is frozen; thaw its cgroup, /a.service");
  EXPECT_EQ(halt_of(8, root.path()), std::nullopt);
}

}  // namespace
}  // namespace op::test
