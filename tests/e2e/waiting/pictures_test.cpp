// States in the SVG and the page, and the page's chart of the heap.
#include <fmt/core.h>
#include <gmock/gmock.h>

#include "libop/session/metrics/heap_metrics.h"
#include "tests/e2e/waiting/scripted_threads.h"

namespace op::test {
namespace {

using testing::HasSubstr;

void record_three_kinds_of_thread(ScriptedThreads& session) {
  session.add({100, 0, 3000, {"main", "parse"}, "running"});
  session.add({100, 3000, 10'000, {"main", "load", "c:read"}, "disk"});
  session.add({101, 0, 4000, {"serve", "look_up", "c:futex"}, "lock", "cache_lock", "mutex"});
  session.add({101, 4000, 5000, {"serve"}, "runnable"});
  for (int32_t tid = 200; tid < 205; ++tid) {
    session.add({tid, 0, 10'000, {"next_job", "c:futex"}, "lock", "jobs", "condition"});
  }
  session.record();
}

// The first fill after `text` or, in the legend, the last before it.
std::string fill_near(const std::string& svg, const std::string& text, bool is_key) {
  const size_t place = svg.find(text);
  if (place == svg.npos) return "no " + text;
  return svg.substr(is_key ? svg.rfind("fill=\"", place) : svg.find("fill=\"", place), 14);
}

TEST(StatePictures, TheSvgColoursEachFrameByItsStrongestState) {
  ScriptedThreads session;
  record_three_kinds_of_thread(session);
  const std::string svg = session.report({"--format=flamegraph"});
  for (const auto& [frame, meaning] : {std::pair{"parse", "running"},
                                       {"main", "blocked: I/O"},
                                       {"look_up", "blocked: contended lock"},
                                       {"[runnable]", "runnable"}}) {
    EXPECT_EQ(fill_near(svg, fmt::format("<title>{} (", frame), false),
              fill_near(svg, fmt::format(">{}</text>", meaning), true))
        << frame;
  }
  EXPECT_NE(fill_near(svg, "<title>parse (", false), fill_near(svg, "<title>main (", false));
  EXPECT_THAT(svg, HasSubstr("main (10000.0 ms, 40.00%)\nrunning 30%, blocked: I/O 70%"));
  EXPECT_THAT(svg, testing::Not(HasSubstr("state:")));
  EXPECT_THAT(session.report({"--format=flamegraph", "--separate=state"}),
              HasSubstr("<title>state:running (3000.0 ms"));
}

TEST(StatePictures, ThePageDrawsThreadsDeadlocksAndTheHeapOverTime) {
  for (const char* client : {"node", "chromium"}) SKIP_UNLESS_INSTALLED(client);
  ScriptedThreads session;
  Words command = {"node", source_path("tests/e2e/formats/scenarios.mjs")};
  const auto write_page = [&](const std::string& scenario) {
    session.report({"-o", command.emplace_back(session.path(scenario + ".html"))});
  };
  record_three_kinds_of_thread(session);
  write_page("states");

  session.add({100, 0, 1000, {"main", "c:futex"}, "lock", "a", "mutex", 101});
  session.add({101, 0, 1000, {"serve", "c:futex"}, "lock", "b", "mutex", 100});
  session.record();
  write_page("deadlock");

  const auto holds = [&](uint64_t at_ms, const std::string& function, uint64_t megabytes) {
    session.add({.begin_ms = at_ms,
                 .end_ms = at_ms + 1,
                 .stack = {"main", function, "c:strdup"},
                 .weight_millions = megabytes});
  };
  holds(0, "load", 5);
  holds(2000, "load", 40);
  holds(2000, "keep", 10);
  holds(4000, "keep", 20);
  session.record("./server", heap::metrics(1)[heap::peak_bytes]);
  write_page("level");

  const Result result = run(command);
  EXPECT_EQ(result.status, 0) << result;
}

}  // namespace
}  // namespace op::test
