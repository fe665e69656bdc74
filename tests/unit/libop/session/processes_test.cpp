#include "libop/session/processes.h"

#include <set>

#include "tests/unit/libop/session/session_fixture.h"

namespace op::test {
namespace {

TEST(CommandLines, AnImportLosesItsArgumentsAndKeepsItsKind) {
  const std::pair<const char*, const char*> targets[] = {
      {"./prog hunter2", "./prog"},
      {"/usr/bin/perf record -g ./prog hunter2", "/usr/bin/perf"},
      {"/usr/bin/perf record -g -a ./prog hunter2", "/usr/bin/perf record -a"}};
  for (const auto& [whole, bare] : targets) {
    SessionInfo info;
    info.runs.push_back({.recorder = "opimport", .command = {"perf.data"}, .target = whole});
    const bool was_service = is_service_run(info.runs[0]);
    forget_command_lines(info);
    EXPECT_EQ(info.runs[0].target, bare);
    EXPECT_EQ(is_service_run(info.runs[0]), was_service) << whole;
  }
}

using NamedProcesses = SessionFixture;

TEST_F(NamedProcesses, OfACommandOutlastCompaction) {
  for (const bool is_command : {true, false}) {
    recording.run.target = is_command ? "make" : kWholeSystem;
    recording.run.command_lines = {{1, "cc1plus first.cpp"}};
    SessionWriter writer(directory, recording, {.is_running = [](int32_t) { return false; }});
    for (int32_t pid = 1; pid <= 26; ++pid) flush_attributed(writer, one_count("/cc", 1, pid, pid));
    std::set<int32_t> pids;
    const Session session = read();
    for (const Context& context : session.profile.contexts) pids.insert(context.pid);
    EXPECT_EQ(pids.contains(1), is_command);
    EXPECT_FALSE(pids.contains(2));
  }
}

}  // namespace
}  // namespace op::test
