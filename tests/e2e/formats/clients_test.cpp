// Each format for another program is read back by that program.
#include <gmock/gmock.h>

#include <nlohmann/json.hpp>
#include <pugixml.hpp>

#include "libop/base/text.h"
#include "tests/e2e/formats/known_profile.h"

namespace op::test {
namespace {

using testing::ContainsRegex;
using testing::HasSubstr;

// Self and inclusive samples, by function.
struct ClientView {
  SamplesByName self;
  SamplesByName total;

  void add(const std::string& name, uint64_t self_samples, uint64_t total_samples) {
    if (self_samples > 0) self[name] += self_samples;
    if (total_samples > 0) total[name] += total_samples;
  }
};

void expect_known_totals(const ClientView& view) {
  EXPECT_EQ(view.self, known_self_samples());
  SamplesByName total = known_self_samples();
  total["main"] = 950;
  total["light"] = 350;
  total["walk"] = 100;  // three deep, and counted once
  total["[truncated]"] = 50;
  EXPECT_EQ(view.total, total);
}

std::string go_pprof(const std::string& file, Words options) {
  options.insert(options.begin(), {"go", "tool", "pprof"});
  options.push_back(file);
  const std::string home = Path(file).parent_path();
  return run_ok(options, {.environment = {"HOME=" + home, "PPROF_TMPDIR=" + home}});
}

ClientView read_with_pprof(const std::string& file, Words options) {
  options.insert(options.end(), {"-top", "-noinlines", "-nodefraction=0", "-nodecount=100000"});
  ClientView view;
  for (const std::string& line : split(go_pprof(file, options), '\n')) {
    const Words fields = split(line, ' ');  // flat, flat%, sum%, cum, cum%, name
    if (fields.size() < 6 || !parse_number(fields[0])) continue;
    view.add(fields.back(), *parse_number(fields[0]), parse_number(fields[3]).value());
  }
  return view;
}

// Its rows are "1,000 (50.00%)  FILE:FUNCTION [OBJECT]". Code that was inlined from another file
// has a row of its own, with no object.
SamplesByName read_with_callgrind_annotate(const std::string& file, Words options) {
  options.insert(options.begin(), {"callgrind_annotate", "--threshold=100", "--auto=no"});
  options.push_back(file);
  const Result result = run(options, {.directory = source_path("tests")});
  EXPECT_EQ(result.status, 0) << result;
  EXPECT_EQ(result.err, "");
  SamplesByName samples;
  for (const std::string& line : split(result.out.substr(result.out.find("file:function")), '\n')) {
    Words fields = split(line.substr(0, line.rfind(" [")), ' ');
    if (fields.empty()) continue;
    std::erase(fields[0], ',');
    const std::string& place = fields.back();
    const uint64_t count = parse_number(fields[0]).value_or(0);
    if (count > 0) samples[place.substr(place.rfind(':') + 1)] += count;
  }
  return samples;
}

// The names are those that Graphviz draws.
ClientView read_with_dot(const std::string& file) {
  ClientView view;
  const auto graph = nlohmann::json::parse(run_ok({"dot", "-Tjson", file}));
  for (const nlohmann::json& node : graph["objects"]) {
    const auto& steps = node["_ldraw_"];
    const auto text = std::find_if(steps.begin(), steps.end(),
                                   [](const auto& step) { return step["op"] == "T"; });
    view.add((*text)["text"], std::stoull(node["self_samples"].get<std::string>()),
             std::stoull(node["total_samples"].get<std::string>()));
  }
  return view;
}

struct SvgFrame {
  std::string name;
  uint64_t samples;
  double x, y, width;
};

std::vector<SvgFrame> read_svg(const std::string& file) {
  pugi::xml_document svg;
  EXPECT_TRUE(svg.load_string(run_ok({"xmllint", "--nonet", file}).c_str()));
  std::vector<SvgFrame> frames;
  for (const pugi::xpath_node& found : svg.select_nodes("//g[@id='frames']/g")) {
    const std::string title = found.node().child_value("title");
    const pugi::xml_node box = found.node().child("rect");
    const size_t end = title.rfind(" (");
    frames.push_back({title.substr(0, end), std::stoull(title.substr(end + 2)),
                      box.attribute("x").as_double(), box.attribute("y").as_double(),
                      box.attribute("width").as_double()});
  }
  return frames;
}

// What is left of each frame once those that stand on it are taken away.
SamplesByName uncovered_samples(const std::vector<SvgFrame>& frames) {
  SamplesByName self;
  for (const SvgFrame& frame : frames) {
    uint64_t rest = frame.samples;
    for (const SvgFrame& other : frames) {
      const double middle = other.x + other.width / 2;
      if (frame.y - other.y == 17 && middle > frame.x && middle < frame.x + frame.width) {
        rest -= other.samples;
      }
    }
    if (rest > 0) self[frame.name] += rest;
  }
  return self;
}

TEST(Formats, TheTextReportHasTheKnownTotals) {
  EXPECT_EQ(parse_symbol_listing(KnownProfile::shared().report({"-l", "event:CPU_CLOCK"}).out),
            known_self_samples());
}

TEST(Pprof, TotalsMatchAndRecursionCountsOnce) {
  SKIP_UNLESS_INSTALLED("go");
  const std::string file = KnownProfile::shared().write("all.pb.gz");
  expect_known_totals(read_with_pprof(file, {"-sample_index=CPU_CLOCK_samples"}));
  EXPECT_EQ(read_with_pprof(file, {"-sample_index=PAGE_FAULTS"}).self,
            (SamplesByName{{"heavy", 900}, {"light", 300}}));
  EXPECT_EQ(read_with_pprof(file, {"-sample_index=0", "-tagfocus=thread=worker"}).self,
            (SamplesByName{{"light", 250}, {"sys_read", 100}}));
}

TEST(Pprof, HasUnitsLabelsBuildIdsAndLines) {
  SKIP_UNLESS_INSTALLED("go");
  const KnownProfile& known = KnownProfile::shared();
  const std::string raw = go_pprof(known.write("one.pprof", {"event:CPU_CLOCK"}), {"-raw"});
  EXPECT_THAT(raw, HasSubstr("PeriodType: cpu nanoseconds\nPeriod: 1000000\n"));
  EXPECT_THAT(raw, HasSubstr("samples/count cpu/nanoseconds"));
  EXPECT_THAT(raw, ContainsRegex("400  *400000000:"));
  EXPECT_THAT(raw, HasSubstr("cpu:[0] pid:[100] thread:[split] tid:[100]"));
  EXPECT_THAT(raw, ContainsRegex("\n1: [^ ]* " + known.path("split") + " [0-9a-f]{16}"));
  EXPECT_THAT(raw, ContainsRegex("heavy [^ ]*split.c:8 "));
}

TEST(Callgrind, TotalsMatchAndRecursionCountsOnce) {
  SKIP_UNLESS_INSTALLED("callgrind_annotate");
  const std::string file = KnownProfile::shared().write("all.callgrind");
  const Words clock = {"--show=CPU_CLOCK", "--sort=CPU_CLOCK"};
  expect_known_totals(
      {read_with_callgrind_annotate(file, clock),
       read_with_callgrind_annotate(file, {clock[0], clock[1], "--inclusive=yes"})});
  EXPECT_EQ(read_with_callgrind_annotate(file, {"--show=PAGE_FAULTS_weight"}),
            (SamplesByName{{"heavy", 900}, {"light", 300}}));
  EXPECT_THAT(run_ok({"callgrind_annotate", "--auto=yes", clock[0], file}),
              ContainsRegex("500 \\(50.00%\\) +NOINLINE void heavy"));
}

TEST(Callgrind, InlinedLinesKeepTheirFileAndTheirFunction) {
  SKIP_UNLESS_INSTALLED("callgrind_annotate");
  const std::string file =
      KnownProfile::shared().write("previous.callgrind", {"session:previous", "event:CPU_CLOCK"});
  EXPECT_EQ(read_with_callgrind_annotate(file, {}),
            (SamplesByName{{"heavy", 100}, {"light", 300}, {"gone", 100}}));
  EXPECT_THAT(run_ok({"callgrind_annotate", "--auto=no", file}),
              ContainsRegex("100 \\(20.00%\\) +/no/such/header.h:gone"));
}

TEST(Dot, TotalsMatchAndTheThresholdPrunes) {
  SKIP_UNLESS_INSTALLED("dot");
  const KnownProfile& known = KnownProfile::shared();
  expect_known_totals(read_with_dot(known.write("all.dot")));

  const std::string pruned = known.write("pruned.gv", {"-t", "35"});
  EXPECT_EQ(read_with_dot(pruned).total,
            (SamplesByName{{"main", 950}, {"heavy", 500}, {"light", 350}}));
  const auto graph = nlohmann::json::parse(run_ok({"dot", "-Tjson", pruned}));
  std::vector<std::string> calls;
  for (const nlohmann::json& edge : graph["edges"]) calls.push_back(edge["samples"]);
  EXPECT_THAT(calls, testing::UnorderedElementsAre("400", "300"));
}

TEST(FlameGraph, TotalsMatchAndWidthsFollowWeight) {
  SKIP_UNLESS_INSTALLED("xmllint");
  const KnownProfile& known = KnownProfile::shared();
  EXPECT_EQ(uncovered_samples(read_svg(known.write("clock.svg"))), known_self_samples());
  EXPECT_THAT(known.report({"--format=flamegraph"}).err, HasSubstr("shows only CPU_CLOCK"));

  const std::vector<SvgFrame> frames = read_svg(known.write("faults.svg", {"event:PAGE_FAULTS"}));
  ASSERT_EQ(frames.size(), 4U);
  EXPECT_EQ(frames[2].name, "heavy");
  EXPECT_EQ(frames[2].samples, 10U);
  EXPECT_NEAR(frames[2].width / frames[0].width, 0.75, 0.001);
}

TEST(Formats, HonourSpecificationsAndSymbolFilters) {
  for (const char* client : {"go", "callgrind_annotate", "dot", "xmllint"}) {
    SKIP_UNLESS_INSTALLED(client);
  }
  const KnownProfile& known = KnownProfile::shared();
  const Words only = {"event:CPU_CLOCK", "tid:101", "-e", "sys_read"};
  const SamplesByName expected = {{"light", 250}};
  EXPECT_EQ(read_with_pprof(known.write("f.pprof", only), {"-sample_index=0"}).self, expected);
  EXPECT_EQ(read_with_callgrind_annotate(known.write("f.callgrind", only), {}), expected);
  EXPECT_EQ(read_with_dot(known.write("f.dot", only)).self, expected);
  EXPECT_EQ(uncovered_samples(read_svg(known.write("f.svg", only))), expected);
}

TEST(Formats, AgreeWithTheTextReportOfARealRecording) {
  SKIP_UNLESS_SAMPLING();
  for (const char* client : {"go", "callgrind_annotate", "dot", "xmllint"}) {
    SKIP_UNLESS_INSTALLED(client);
  }
  const TempDir directory;
  const RunOptions here{.directory = directory.path()};
  run_ok({tool("operf"), "-g", compile("split.c", directory / "split", {"-g"})}, here);
  const auto write = [&](const std::string& name) {
    run_ok({tool("opreport"), "-t", "0", "-o", name}, here);
    return directory / name;
  };
  const auto expect_same = [listed = parse_symbol_listing(run_ok({tool("opreport"), "-l"}, here))](
                               const char* format, const SamplesByName& read) {
    const auto sum = [](const SamplesByName& samples) {
      uint64_t all = 0;
      for (const auto& [name, count] : samples) all += count;
      return all;
    };
    EXPECT_EQ(sum(read), sum(listed)) << format;
    EXPECT_EQ(read.at("heavy"), listed.at("heavy")) << format;
  };
  expect_same("pprof", read_with_pprof(write("p.pprof"), {"-sample_index=0"}).self);
  expect_same("dot", read_with_dot(write("p.dot")).self);
  expect_same("flamegraph", uncovered_samples(read_svg(write("p.svg"))));

  const std::string callgrind = write("p.callgrind");
  const std::string text = read_file(callgrind);
  const size_t events = text.find("\nevents:") + 1;
  const std::string column =
      split(text.substr(events, text.find('\n', events) - events), ' ').back();
  expect_same("callgrind", read_with_callgrind_annotate(callgrind, {"--show=" + column}));
}

}  // namespace
}  // namespace op::test
