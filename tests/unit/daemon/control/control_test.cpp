#include <gmock/gmock.h>
#include <pwd.h>

#include <cstdlib>

#include "daemon/control/settings/settings_store.h"
#include "daemon/control/socket/client.h"
#include "daemon/control/socket/server.h"
#include "libop/base/error.h"
#include "tests/support/paths.h"

namespace op::test {
namespace {

TEST(Daemonrc, AnyByteInAPathSurvives) {
  for (int byte = 1; byte < 256; ++byte) {
    const DaemonSettings settings{.session_dir = "/a" + std::string(2, static_cast<char>(byte)),
                                  .events = {"A:1:0:1:1", "B:2:0:0:1"},
                                  .max_bytes = uint64_t{1} << 40};
    EXPECT_EQ(parse_daemonrc(format_daemonrc(settings)), settings) << byte;
  }
}

TEST(Daemonrc, OldFilesAreReadAndNothingIsExpanded) {
  const DaemonSettings settings = parse_daemonrc(
      "# comment\r\nCHOSEN_EVENTS[0]=A:9\r\nNR_CHOSEN=1\nNOTE_SIZE=3\nexit 1\nVMLINUX=\"$(ls)\"\n");
  EXPECT_EQ(settings, (DaemonSettings{.events = {"A:9"}, .vmlinux = "$(ls)"}));
}

TEST(Daemonrc, NonsenseIsRefused) {
  for (const char* text : {"CALLGRAPH=-1", "NR_CHOSEN=4000000000", "SESSION_DIR=relative"}) {
    EXPECT_THROW(parse_daemonrc(text), Error) << text;
  }
}

TEST(SettingsStore, FallsBackAndKeepsChangesApartWhileADaemonRuns) {
  const TempDir directory;
  write_file(directory / "etc", "CALLGRAPH=1\n");
  const SettingsStore store({directory / "home", directory / "etc", directory / "run"});
  EXPECT_EQ(store.load().callgraph_depth, 1);
  store.save({.callgraph_depth = 2}, false);
  store.save({.callgraph_depth = 3}, true);
  EXPECT_THAT(read_file(directory / "home/daemonrc"), testing::HasSubstr("CALLGRAPH=2"));
  store.adopt_pending_changes();
  EXPECT_THAT(read_file(directory / "home/daemonrc"), testing::HasSubstr("CALLGRAPH=3"));
  EXPECT_FALSE(store.has_pending_changes());
}

TEST(ControlPlaces, FollowThePasswordDatabaseAndNotHome) {
  const passwd* user = getpwuid(geteuid());
  SKIP_UNLESS(user != nullptr, environment, "this user is not in the password database");
  const Path expected = Path(user->pw_dir) / ".oprofile";
  const auto is_right_in_a_child = [&] {
    unsetenv("OPROFILE_CONFIG_DIR");
    setenv("HOME", "/elsewhere", 1);
    const ControlPlaces places = ControlPlaces::of_this_user();
    return places.settings == expected && places.fallback_daemonrc == "/etc/oprofile/daemonrc";
  };
  EXPECT_EXIT(_exit(is_right_in_a_child() ? 0 : 1), testing::ExitedWithCode(0), "");
}

TEST(Protocol, MessagesSurviveAndOthersAreRefused) {
  const Request request{Command::save, "two words"};
  EXPECT_EQ(decode_request(encode(request)), request);
  const Reply reply{Reply::Outcome::verbatim, "two\nlines"};
  EXPECT_EQ(decode_reply(encode(reply)), reply);
  const DaemonStatus status{42, true, "no room", {.callgraph_depth = 3}};
  EXPECT_EQ(decode_status(encode(status)), status);
  EXPECT_EQ(decode_request("dumpling"), std::nullopt);
  EXPECT_THROW(decode_status("42\n"), Error);
}

TEST(ControlServer, IsAloneAndLeavesNoSocketBehind) {
  const TempDir directory;
  const ControlPlaces places{.runtime = directory / std::string(200, 'x')};
  {
    const ControlServer server(places);
    EXPECT_THROW(ControlServer{places}, Error);
    EXPECT_FALSE(ControlServer::remove_stale_socket(places));
    EXPECT_TRUE(server.is_reachable());
  }
  EXPECT_EQ(ControlClient(places.runtime).status(), std::nullopt);
  EXPECT_FALSE(ControlServer::remove_stale_socket(places));
}

}  // namespace
}  // namespace op::test
