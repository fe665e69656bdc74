#include "tests/e2e/calls/counted_run.h"

namespace op::test {
namespace {

using LineCounts = std::map<int, uint64_t>;

class Lines : public CountedRun {
 protected:
  // From "    12:   34:text", where ##### is 0 and - is no code.
  LineCounts gcov_counts() const {
    run_ok({build("counted.c", {"-O0", "--coverage"}, "covered")}, as_user());
    LineCounts counts;
    for (const auto& line :
         split(run_ok({"gcov", "-t", "covered-counted.gcda"}, as_user()), '\n')) {
      const Words fields = split(line, ':');
      if (fields.size() < 3 || trim(fields[0]) == "-") continue;
      if (line.ends_with(':')) continue;  // a label, which has no instruction
      counts[std::stoi(fields[1])] = trim(fields[0]) == "#####" ? 0 : std::stoull(fields[0]);
    }
    return counts;
  }

  static LineCounts lcov_counts(const std::string& trace) {
    LineCounts counts;
    for (const std::string& line : split(trace, '\n')) {
      if (!line.starts_with("DA:")) continue;
      counts[std::stoi(line.substr(3))] = std::stoull(line.substr(line.find(',') + 1));
    }
    return counts;
  }

  LineCounts margin_counts() const {
    report("opannotate", {"-s", "-o", "annotated", "event:LINES"});
    const std::string source = canonical(source_path("tests/workloads/calls/counted.c"));
    std::istringstream text(read_file(dir_ / ("annotated" + source)));
    LineCounts counts;
    std::string line;
    for (int number = 1; std::getline(text, line) && !line.starts_with("/*"); ++number) {
      const Words margin = words_of(line.substr(0, line.find(':')));
      if (!margin.empty()) counts[number] = margin[0] == "#####" ? 0 : std::stoull(margin[0]);
    }
    return counts;
  }
};

TEST_F(Lines, UnoptimizedLinesRunAsOftenAsGcovSays) {
  SKIP_UNLESS_INSTALLED("gcov");
  const LineCounts truth = gcov_counts();
  ASSERT_GT(truth.size(), 35);
  record({"--count-lines=program:is_*,collatz,classify,unused,program:main", build("counted.c")});
  EXPECT_THAT(margin_counts(), testing::IsSupersetOf(truth));
  EXPECT_THAT(lcov_counts(report("opreport", {"--format=lcov"}).out), testing::IsSupersetOf(truth));
  EXPECT_THAT(report("opannotate", {"-s"}).out,
              testing::ContainsRegex("#####[ 0-9.]*:      puts\\(\"overflow\"\\)"));
}

TEST_F(Lines, ProbesOnEveryLineOfOptimizedCodeChangeNothing) {
  const std::string program = build("shapes.cpp", {"-O2", "-march=native"});
  EXPECT_EQ(record({"--count-lines=program:*", "--calls=libc:*", program}).out, "caught 50\n");
  EXPECT_EQ(calls()["_ZN6shapes6throwsEil"], 200);
}

TEST_F(Lines, GenhtmlReadsTheFunctionsAndLines) {
  SKIP_UNLESS_INSTALLED("genhtml");
  record({"--count-lines=collatz,unused", build("counted.c")});
  report("opreport", {"-o", "counted.info"});
  const std::string trace = read_file(dir_ / "counted.info");
  EXPECT_THAT(trace, HasSubstr("FNDA:30,collatz\nFNDA:0,unused\nFNF:2\nFNH:1\n"));
  const Result html = run({"genhtml", "-o", "html", "counted.info"}, as_user());
  EXPECT_EQ(html.status, 0) << html;
  EXPECT_THAT(html.out, HasSubstr("(1 of 2 functions)"));
  EXPECT_THAT(html.out, HasSubstr("(10 of 14 lines)"));
}

TEST_F(Lines, ASampledSessionClaimsNothingOfTheLinesThatItDidNotSee) {
  SKIP_UNLESS_INSTALLED("genhtml");
  const std::string program = build("shapes.cpp", {"-O2"});
  record({program, "timed"});
  report("opreport", {"-o", "sampled.info", "-x"});
  const std::string trace = read_file(dir_ / "sampled.info");
  EXPECT_THAT(trace, HasSubstr(",_ZN6shapes4slowEv\n"));
  EXPECT_THAT(trace, Not(HasSubstr("throws")));
  EXPECT_THAT(lcov_counts(trace), testing::Each(testing::Pair(testing::_, testing::Gt(0))));
  EXPECT_THAT(run_ok({"genhtml", "-o", "html", "sampled.info"}, as_user()),
              HasSubstr("lines......: 100.0%"));
}

}  // namespace
}  // namespace op::test
