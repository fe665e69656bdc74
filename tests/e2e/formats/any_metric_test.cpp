// A metric and dimensions that no code knows, in every format; and runs at different rates.
#include <gmock/gmock.h>

#include "libpp/output/formats.h"
#include "tests/e2e/formats/invented_session.h"

namespace op::test {
namespace {

using testing::ContainsRegex;
using testing::HasSubstr;
using testing::Not;

// Three samples: pour has 7000 bytes in cups of 250 ml, and drip 500 in cups of 40 ml.
class MadeUpMetric : public testing::Test {
 protected:
  MadeUpMetric() {
    session_.add({"main", "pour"}, 2, 7000, {{"cup", int64_t{250}}, {"drink", "tea"}});
    session_.add({"main", "drip"}, 1, 500, {{"cup", int64_t{40}}, {"drink", "milk"}});
    session_.record({.name = "SPILL", .unit = Unit::bytes, .exact = true},
                    {{"cup", "cup size", "ml"}, {"drink", "drink"}});
  }

  std::string write(std::string_view format, Words arguments) const {
    const std::string file = session_.path(fmt::format("madeUp.{}", format));
    arguments.insert(arguments.end(), {fmt::format("--format={}", format), "-o", file});
    const Result result = session_.report(arguments);
    EXPECT_EQ(result.status, 0) << result;
    EXPECT_THAT(result.err, Not(HasSubstr("too few"))) << format;
    return file;
  }

  InventedSession session_;
};

TEST_F(MadeUpMetric, EveryFormatShowsItAndItsDimensionWithTheirUnits) {
  SKIP_UNLESS_INSTALLED("go");
  const std::map<std::string_view, Words> expected = {
      {"text",
       {"Measured SPILL in bytes, exactly", "Samples with cup size 250 ml", "bytes +% +bytes",
        "0 +0 +7000 +100.000 +pour"}},
      {"xml",
       {R"(eventname="SPILL"[^>]* unit="bytes")",
        R"(name="c1">.<label name="cup" value="250" unit="ml")", "class=\"c1\">\n7000<"}},
      {"folded", {"demo;cup:250 ml;main;pour 7000\n"}},
      {"html",
       {R"("name":"SPILL","showsWeight":true,"unit":"bytes")", R"("cup size 250 ml")", R"("tea")",
        R"("weight":.(7000,500|500,7000))"}},
      {"flamegraph", {"SPILL, 7500 bytes", "cup:250 ml .7000 bytes", "pour .7000 bytes"}},
      {"pprof", {"SPILL/bytes", "2 +7000:", "cup:.250 ml", "drink:.tea"}},
      {"callgrind",
       {"event: SPILL_bytes_cup_250_ml : SPILL bytes cup:250 ml", "summary: 7500 500 7000\n"}},
      {"massif", {"mem_heap_B=7500\n", "\n n1: 7000 0x[0-9A-F]+: pour "}},
      {"dot", {"SPILL, 7500 bytes", "cup:250 ml..7000 bytes", "self_bytes=7000"}},
      {"json", {R"("weight": 7000,[^}]*"unit": "bytes",[^}]*"cup_ml": 250)"}},
      {"csv", {",unit,cup_ml\n", "pour,[^\n]*,2,7000,100.0000,,,,bytes,250\n"}},
  };
  for (const Format& format : formats()) {
    if (format.name == "lcov" || format.name == "massif")
      continue;  // it has no place for a unit or a dimension
    ASSERT_TRUE(expected.contains(format.name)) << format.name;
    const std::string file = write(format.name, {"-l", "--separate=cup"});
    std::string text = read_file(file);
    if (format.name == "html") text = page_data(text).dump();
    if (format.name == "pprof") {
      text = run_ok({"go", "tool", "pprof", "-raw", file},
                    {.environment = {"HOME=" + session_.path("")}});
    }
    for (const std::string& pattern : expected.at(format.name)) {
      EXPECT_THAT(text, ContainsRegex(pattern)) << format.name;
    }
  }
}

TEST_F(MadeUpMetric, EveryTextViewIsInItsUnit) {
  EXPECT_THAT(session_.report({}).out, ContainsRegex("bytes. +%.\n-+\n +7500 100.000 demo"));
  EXPECT_THAT(session_.report({"--tree"}).out, ContainsRegex("total bytes.*\n7500 +100.000 +0 "));
  EXPECT_THAT(session_.report({"-c"}).out, ContainsRegex("\n  7000 +93.3333 +pour"));
  EXPECT_THAT(session_.report({"-la"}).out, ContainsRegex("\n500 +7500 +6.6667 "));
}

TEST_F(MadeUpMetric, OtherProgramsReadIt) {
  for (const char* client : {"xmllint", "callgrind_annotate", "dot"}) SKIP_UNLESS_INSTALLED(client);
  const Words both = {"--separate=cup,drink"};
  run_ok({"xmllint", "--noout", "--schema", source_path("doc/opreport.xsd"), write("xml", both)});
  EXPECT_THAT(run_ok({"callgrind_annotate", "--show=SPILL_bytes_cup_250_ml_drink_tea",
                      write("callgrind", both)}),
              ContainsRegex("7,000 .100.0%. +[^\n]*pour"));
  EXPECT_THAT(run_ok({"dot", "-Tsvg", write("dot", both)}), HasSubstr(">cup:250 ml drink:tea<"));
}

TEST_F(MadeUpMetric, ThePageHasAMenuForEachDimension) {
  for (const char* client : {"node", "chromium"}) SKIP_UNLESS_INSTALLED(client);
  const Result result =
      run({"node", source_path("tests/e2e/formats/scenarios.mjs"), write("html", {})});
  EXPECT_EQ(result.status, 0) << result;
}

// A flat run with 100 ms in `first`, and then one with stacks and 300 ms in `second`.
class TwoRuns : public testing::Test {
 protected:
  TwoRuns() {
    Metric clock{
        .name = "CPU_CLOCK", .count = 250'000, .unit = Unit::nanoseconds, .quantity = kCpuTime};
    session_.add({"first"}, 400, 100'000'000);
    session_.record(clock);
    clock.count = 1'000'000;
    session_.add({"main", "second"}, 300, 300'000'000);
    session_.record(clock);
  }

  InventedSession session_;
};

TEST_F(TwoRuns, AtDifferentRatesAddUpByWeightInPictures) {
  const Result svg = session_.report({"--format=flamegraph"});
  EXPECT_EQ(svg.err, "");
  EXPECT_THAT(svg.out, HasSubstr("first (400 samples, 25.00%)"));
  EXPECT_THAT(svg.out, HasSubstr("second (300 samples, 75.00%)"));
  EXPECT_THAT(session_.report({"--format=dot"}).out, HasSubstr("75.00% total, 75.00% self"));
  EXPECT_EQ(session_.report({"--format=folded"}).out, "demo;first 175\ndemo;main;second 525\n");
  EXPECT_EQ(page_data(session_.report({"--format=html"}).out)["events"].size(), 1U);
  EXPECT_THAT(session_.report({}).out, HasSubstr("CPU_CLOCK:250000|CPU_CLOCK:1000000|"));
}

TEST_F(TwoRuns, AreToldApartOnlyOnRequest) {
  const auto text_of = [&](const Format& format, const std::string& option) {
    const std::string out = session_.report({fmt::format("--format={}", format.name), option}).out;
    if (format.name == "html") return page_data(out)["menus"].dump();
    return format.binary ? run_ok({"gzip", "-d"}, {.input = out}) : out;
  };
  const auto names_the_run = [](const std::string& text) {
    return std::ranges::any_of(
        Words{"run:2", "\"run\"", ",run\n", "by-run", "\3run"},
        [&](const std::string& word) { return text.find(word) != text.npos; });
  };
  for (const Format& format : formats()) {
    if (format.one_dimension) continue;  // its columns are the two rates
    if (format.name == "lcov" || format.name == "massif") continue;
    EXPECT_FALSE(names_the_run(text_of(format, "-l"))) << format.name;
    EXPECT_TRUE(names_the_run(text_of(format, "--separate=run"))) << format.name;
  }
}

}  // namespace
}  // namespace op::test
