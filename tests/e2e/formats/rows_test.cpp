// JSON and CSV.
#include <gmock/gmock.h>

#include <nlohmann/json.hpp>

#include "libop/base/text.h"
#include "tests/e2e/formats/known_profile.h"

namespace op::test {
namespace {

using nlohmann::json;

json json_report(Words arguments) {
  return json::parse(read_file(KnownProfile::shared().write("report.json", std::move(arguments))));
}

json row_where(const json& rows, const std::string& column, const std::string& value) {
  for (const json& row : rows) {
    if (row[column] == value) return row;
  }
  return json::object();
}

TEST(Json, SymbolsHaveTheKnownTotalsAndNames) {
  const json report = json_report({"-l", "event:CPU_CLOCK"});
  EXPECT_EQ(report["version"], 1);
  EXPECT_EQ(report["report"], "symbols");
  EXPECT_EQ(report["profile"]["events"], json::parse(R"([{"name": "CPU_CLOCK", "period": 1000000,
      "unit": "nanoseconds", "samples": 1000, "weight": 1000000000}])"));
  EXPECT_EQ(report["profile"]["lost_samples"], 10);
  EXPECT_EQ(report["profile"]["cut_stacks"], 50);
  SamplesByName samples;
  for (const json& row : report["rows"]) samples[row["symbol"]] += row["samples"].get<uint64_t>();
  EXPECT_EQ(samples, known_self_samples());
  EXPECT_EQ(report["rows"][0]["percent"], 50);
  EXPECT_EQ(report["rows"][0]["total_samples"], nullptr);
}

TEST(Json, SharesFollowWeight) {
  const json heavy = json_report({"-l", "event:PAGE_FAULTS"})["rows"][0];
  EXPECT_EQ(heavy["symbol"], "heavy");
  EXPECT_EQ(heavy["samples"], 10);
  EXPECT_EQ(heavy["percent"], 75);
}

TEST(Json, SummariesTotalsLinesAndCalls) {
  const json summary = json_report({"event:CPU_CLOCK"})["rows"];
  EXPECT_EQ(summary.size(), 3U);
  EXPECT_EQ(row_where(summary, "image", KnownProfile::shared().path("split"))["samples"], 750);

  const json totals = json_report({"--inclusive", "-g", "event:CPU_CLOCK"})["rows"];
  EXPECT_EQ(row_where(totals, "symbol", "main")["total_samples"], 950);
  EXPECT_EQ(row_where(totals, "symbol", "heavy")["line"], 8);

  const json details = json_report({"-d", "event:CPU_CLOCK"})["rows"];
  EXPECT_EQ(details[0]["address"], row_where(totals, "symbol", "heavy")["address"]);
  EXPECT_EQ(details[0]["samples"], 500);

  const json call = row_where(json_report({"-c", "event:CPU_CLOCK"})["rows"], "callee", "sys_read");
  EXPECT_EQ(call["caller"], "light");
  EXPECT_EQ(call["samples"], 100);
}

TEST(Json, SeparatedThreadsHaveRowsOfTheirOwn) {
  const json rows = json_report({"-l", "--separate=thread", "event:CPU_CLOCK"})["rows"];
  EXPECT_EQ(row_where(rows, "symbol", "light")["tid"], 101);
  EXPECT_EQ(row_where(rows, "symbol", "light")["cpu"], nullptr);
}

TEST(Json, DifferencesHaveBothSides) {
  const json report =
      json_report({"event:CPU_CLOCK", "{", "session:previous", "}", "{", "session:current", "}"});
  EXPECT_EQ(report["baseline"]["events"][0]["samples"], 500);
  const json heavy = row_where(report["rows"], "symbol", "heavy");
  EXPECT_EQ(heavy["samples_before"], 100);
  EXPECT_EQ(heavy["samples"], 500);
  EXPECT_EQ(heavy["change_percent"], 150);
  EXPECT_EQ(row_where(report["rows"], "symbol", "gone")["change_percent"], -100);
  EXPECT_EQ(row_where(report["rows"], "symbol", "sys_read")["change_percent"], nullptr);
}

TEST(Json, ViewsWithoutRowsAreRefused) {
  for (const Words& arguments :
       {Words{"--format=json", "--tree"},
        Words{"--format=json", "-c", "{", "session:previous", "}", "{", "}"}}) {
    const Result result = KnownProfile::shared().report(arguments);
    EXPECT_EQ(result.status, 1) << result;
    EXPECT_EQ(result.out, "");
  }
}

TEST(Csv, PythonReadsTheKnownTotalsAndNoFormula) {
  SKIP_UNLESS_INSTALLED("python3");
  const std::string file = KnownProfile::shared().write("report.csv", {"-l", "event:CPU_CLOCK"});
  const json rows = json::parse(run_ok(
      {"python3", "-c",
       "import csv, json, sys; print(json.dumps(list(csv.DictReader(sys.stdin, strict=True))))"},
      {.input = read_file(file)}));
  SamplesByName samples;
  for (const json& row : rows)
    samples[row["symbol"]] += std::stoull(row["samples"].get<std::string>());
  SamplesByName expected = known_self_samples();
  expected["'=cmd()"] = expected.extract("=cmd()").mapped();
  EXPECT_EQ(samples, expected);
}

TEST(Csv, ColumnsAreStable) {
  const auto header = [](Words arguments) {
    arguments.emplace_back("--format=csv");
    return split(KnownProfile::shared().report(arguments).out, '\n').at(0);
  };
  const std::string start = "event,pid,tid,cpu,application,";
  EXPECT_EQ(header({}), start + "image,samples,weight,percent");
  EXPECT_EQ(header({"-l"}), start +
                                "image,symbol,address,file,line,samples,weight,percent,"
                                "total_samples,total_weight,total_percent");
  EXPECT_EQ(header({"-d"}), start + "image,symbol,address,file,line,samples,weight,percent");
  EXPECT_EQ(header({"-c"}),
            start + "caller_image,caller,callee_image,callee,samples,weight,percent");
  EXPECT_EQ(header({"{", "session:previous", "}", "{", "}"}),
            start +
                "image,symbol,samples_before,weight_before,percent_before,samples,weight,percent,"
                "change_percent");
  EXPECT_THAT(header({"--no-header"}), testing::StartsWith("CPU_CLOCK,,,,"));
}

}  // namespace
}  // namespace op::test
