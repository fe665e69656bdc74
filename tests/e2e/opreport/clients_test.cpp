#include <pugixml.hpp>

#include "tests/e2e/opreport/made_session.h"

namespace op::test {
namespace {

using testing::AllOf;
using testing::ContainsRegex;
using testing::HasSubstr;

class Clients : public MadeSession {
 protected:
  void record_mixture() {
    record({{{"main", "work"}, 60},
            {.stack = {"main", "a<b>&\"\x01\xef\xbf\xbf"}, .samples = 25, .tid = 11, .cpu = 1},
            {{"main", "work", "k:read"}, 15},
            {.stack = {"main", "work"}, .samples = 40, .event = 1}});
  }
};

TEST_F(Clients, XmlFitsTheSchema) {
  SKIP_UNLESS_INSTALLED("xmllint");
  record_mixture();
  for (const char* view : {"-X", "-Xdg", "-Xcgf"}) {
    for (const char* option : {"--separate=tid,cpu", "--merge=all", "--include-symbols=nothing"}) {
      report({view, option, "-o", "report.xml"});
      const Result result = run({"xmllint", "--noout", "--schema", source_path("doc/opreport.xsd"),
                                 directory_ / "report.xml"});
      EXPECT_EQ(result.status, 0) << view << " " << option << ": " << result;
    }
  }
}

TEST_F(Clients, XmlSplitsOnEveryAxisAtOnce) {
  record_mixture();
  pugi::xml_document xml;
  ASSERT_TRUE(xml.load_string(report({"-X", "--separate=tid,cpu"}).c_str()));
  const auto number = [&](const char* query) {
    return pugi::xpath_query(query).evaluate_number(xml);
  };
  EXPECT_EQ(number("sum(//symbol/count)"), 140);
  EXPECT_EQ(number("sum(//thread[@tid=11]/count[@class=//class[@cpu=1]/@name])"), 25);
  EXPECT_EQ(number("sum(//symbol/count[@class=//class[@event=1]/@name])"), 40);
}

TEST_F(Clients, EclipseFindsWhatItReads) {
  record_mixture();
  pugi::xml_document xml;
  ASSERT_TRUE(xml.load_string(report({"-X", "-d"}).c_str()));
  const auto number = [&](const char* query) {
    return pugi::xpath_query(query).evaluate_number(xml);
  };
  EXPECT_EQ(number("count(/profile/setup/eventsetup[@eventname][@setupcount=1000])"), 2);

  ASSERT_TRUE(xml.load_string(report({"-Xdg", "event:CPU_CLOCK"}).c_str()));
  EXPECT_EQ(number("/profile/binary[1][@name='/bin/demo']/count"), 85);
  EXPECT_EQ(number("/profile/binary[1]/module[@name='/proc/kallsyms']/count"), 15);
  EXPECT_EQ(number("count(//symbol[@idref=//symboldata/@id][@idref=//symboldetails/@id])"), 3);
  EXPECT_EQ(number("sum(/profile/detailtable//count)"), 100);
  EXPECT_EQ(number("//symboldata[@name='work'][@file='/src/demo.c']/@line"), 20);
  EXPECT_EQ(number("sum(//detaildata[@line=21]/count)"), 60);
}

TEST_F(Clients, Op2calltreeGetsTheTotals) {
  SKIP_UNLESS_INSTALLED("op2calltree");
  record({{.stack = {"f"}, .samples = 60, .period = 7},
          {{"k:read"}, 15},
          {.stack = {"f"}, .samples = 40, .event = 1}});
  const Result details = try_report({"-gdf", "time:0.."});
  run_ok({"op2calltree"}, {.directory = directory_.path(), .input = details.out});
  EXPECT_THAT(read_file(directory_ / "oprof.out.unnamed"),
              AllOf(ContainsRegex("summary: +75 +40"), HasSubstr("fn=read")));
}

TEST_F(Clients, Gprof2dotGetsNodesAndEdges) {
  SKIP_UNLESS(is_installed("gprof2dot"), gprof2dot, "it is not installed");
  SKIP_UNLESS(run({"gprof2dot", "--help"}).out.find("oprofile") != std::string::npos, gprof2dot,
              "this release of gprof2dot no longer reads OProfile's reports");
  record({{{"main", "work"}, 60}, {{"main", "work", "k:read"}, 30}, {{"...", "work"}, 10}});
  const std::string dot =
      run_ok({"gprof2dot", "-f", "oprofile"}, {.input = try_report({"-cgf"}).out});
  EXPECT_THAT(dot, AllOf(ContainsRegex("main\" -> \"[^\"]*work\""),
                         ContainsRegex("work\" -> \"[^\"]*read\""), HasSubstr("(70.00%)")));
}

TEST(OldSessions, ReportsEqualOProfilesOwn) {
  const std::optional<Path> compare = shared_path("tools/compare-legacy");
  SKIP_UNLESS(compare, reference_data, "the sessions that OProfile recorded are not here");
  SKIP_UNLESS_INSTALLED("python3");
  const Result result = run({"python3", *compare, build_path("bin")});
  EXPECT_EQ(result.status, 0) << result;
  EXPECT_THAT(result.out, HasSubstr("34 passed"));
}

}  // namespace
}  // namespace op::test
