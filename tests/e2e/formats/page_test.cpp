// The pages in a real browser. What each scenario checks is in scenarios.mjs.
#include <gtest/gtest.h>

#include <array>
#include <fstream>
#include <set>

#include "libpp/output/pictures/name_fitting.h"
#include "tests/e2e/formats/crowded_session.h"
#include "tests/e2e/formats/invented_session.h"
#include "tests/e2e/formats/known_profile.h"

namespace op::test {
namespace {

class Browser : public testing::Test {
 protected:
  void SetUp() override {
    SKIP_UNLESS_INSTALLED("node");
    SKIP_UNLESS_INSTALLED("chromium");
  }

  // Each file's name, less its ending, is the scenario to play on it.
  static void play(const Words& files) {
    Words command = {"node", source_path("tests/e2e/formats/scenarios.mjs")};
    command.insert(command.end(), files.begin(), files.end());
    const Result result = run(command);
    EXPECT_EQ(result.status, 0) << result;
  }
};

TEST_F(Browser, AProfileWithStacks) {
  const KnownProfile& known = KnownProfile::shared();
  Words files;
  for (const char* name : {"totals", "zoom", "search", "details", "filters", "keyboard"}) {
    files.push_back(known.write(std::string(name) + ".html"));
  }
  play(files);
}

TEST_F(Browser, DifferencesFlatSessionsAndTheSvg) {
  const KnownProfile& known = KnownProfile::shared();
  const KnownProfile flat(/*with_stacks=*/false);
  std::filesystem::last_write_time(
      flat.path("split"), std::filesystem::last_write_time(source_path("tests/workloads/split.c")) -
                              std::chrono::seconds(5));
  play({known.write("difference.html", {"{", "session:previous", "}", "{", "}"}),
        known.write("withoutSource.html", {"--no-source"}),
        // A source that is newer than the recording too is shown only from a directory that is
        // named.
        flat.write("flat.html", {"--search-dirs", source_path("tests/workloads")}),
        flat.write("outdated.html"), known.write("standalone.svg")});
}

TEST_F(Browser, FindingOnesWayInACrowdedProfile) {
  const CrowdedSession session;
  const CrowdedSession lossy(/*lost=*/100);
  Words files;
  for (const char* name : {"steps", "doubleClick", "recursion", "finding", "longNames", "trees",
                           "listKeys", "afterFilters", "periods"}) {
    files.push_back(session.write(std::string(name) + ".html"));
  }
  files.push_back(session.write("wholeNames.html", {"--demangle=normal"}));
  files.push_back(session.write("withoutCommands.html", {"--no-command-lines"}));
  files.push_back(lossy.write("ranked.html"));
  files.push_back(session.write("crowdedGraph.svg"));
  play(files);
}

// Four runs before and five after, in ms. Only `parse` and `load` really change, while the share of
// `steady` grows by a quarter and `jumpy` seems to grow by chance.
TEST_F(Browser, OpdiffShowsCostsPerRunAndGreysNoise) {
  InventedSession session;
  const std::array<uint64_t, 9> jumpy{20, 80, 30, 70, 30, 100, 40, 90, 65};
  for (size_t run = 0; run < jumpy.size(); ++run) {
    const auto add = [&](const Words& stack, uint64_t ms) {
      session.add(stack, ms, ms * 1'000'000);
    };
    const bool is_after = run >= 4;
    add({"main", "steady"}, 400);
    add({"main", "read", "parse<&"}, is_after ? 130 : 100);
    add({"main", "load"}, is_after ? 30 : 300);
    add({"main", "jumpy"}, jumpy[run]);
    session.record(
        {.name = "CPU_CLOCK", .count = 1'000'000, .unit = Unit::nanoseconds, .quantity = kCpuTime});
  }
  Words files;
  for (Words words :
       {Words{"changes.html"}, {"namedChanges.html", "-i", "read"}, {"changeGraph.svg"}}) {
    words[0] = files.emplace_back(session.path(words[0]));
    words.insert(words.begin(), {"{", "run:1-4", "}", "{", "run:5-9", "}", "-o"});
    const Result result = session.report(words, "opdiff");
    ASSERT_EQ(result.status, 0) << result;
  }
  play(files);
}

TEST(Page, ChargesInlinedLibraryCodeToTheUsersLine) {
  SKIP_UNLESS_SAMPLING();
  const TempDir directory;
  const std::string program = compile("library_lines.cpp", directory / "lines", {"-g"});
  run_ok({tool("operf"), "-e", "CPU_CLOCK:500000", program}, {directory.path()});
  const auto page_of_work = [&](Words command) {
    command.insert(command.begin(), {tool("opreport"), "--format=html", "-i", "work*"});
    return page_data(run_ok(command, {directory.path()}));
  };
  const auto sampled_files = [](const nlohmann::json& page) {
    std::set<std::string> files;
    for (const int file : page["places"]["file"]) {
      if (file >= 0) files.insert(Path(page["files"][file].get<std::string>()).filename());
    }
    files.erase("spin.h");
    return files;
  };
  EXPECT_EQ(sampled_files(page_of_work({})), std::set<std::string>{"library_lines.cpp"});
  EXPECT_TRUE(sampled_files(page_of_work({"--own-lines=none"})).contains("stl_numeric.h"));
}

TEST(Page, AnnotatesPythonSource) {
  SKIP_UNLESS_SAMPLING();
  SKIP_UNLESS_INSTALLED("python3");
  const TempDir directory;
  std::ofstream(directory / "busy.py") << "import time\n"
                                          "end = time.process_time() + 0.3\n"
                                          "def spin():\n"
                                          "    while time.process_time() < end: sum(range(9999))\n"
                                          "spin()\n";
  run_ok({tool("operf"), "-g", "python3", "busy.py"}, {directory.path()});
  const nlohmann::json page =
      page_data(run_ok({tool("opreport"), "--format=html"}, {directory.path()}));
  const nlohmann::json& places = page["places"];
  std::set<std::string> lines;
  for (size_t i = 0; i < places["fn"].size(); ++i) {
    if (page["functions"]["name"][places["fn"][i].get<size_t>()] != "spin") continue;
    lines.insert(page["sources"]
                     .at(places["file"][i].dump())
                     .at(places["line"][i].dump())
                     .get<std::string>());
  }
  EXPECT_TRUE(lines.contains("    while time.process_time() < end: sum(range(9999))"));
}

TEST(Page, NamesLoseTheirScopesFirst) {
  const std::pair<const char*, const char*> names[] = {
      {"outer::middle::Tree::find", "…Tree::find"},
      {"outer::Tree<a::b>::find(c::d)", "…find(c::d)"},
      {"outer::Tree::a_long_method_name", "a_long_method…"},
      {"outer::Tree::operator<<", "…operator<<"},
      {"outer::work::{lambda#1}::operator()", "work::{lambda…"},
      {"<alloc::Vec as core::Drop>::drop", "…Drop>::drop"},
      {"java.lang.String.hash", "…String.hash"},
      {"example.com/pkg.(*Set).Add", "…(*Set).Add"},
      {"a_long_c_function.part.0", "a_long_c_func…"},
      {"JS:*run /srv/app/index.js", "JS:*run /srv/…"},
      {"größer::Maß::ändern", "…Maß::ändern"},
      {"Tree::find", "Tree::find"}};
  for (const auto& [name, fitted] : names) EXPECT_EQ(fit_name(name, 14), fitted);
}

}  // namespace
}  // namespace op::test
