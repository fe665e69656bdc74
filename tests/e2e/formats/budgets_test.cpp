// Profiles that are too large to show whole, and names that could break out of a comment.
#include <gmock/gmock.h>

#include <random>

#include "libpp/output/html/page.h"
#include "tests/e2e/formats/invented_session.h"

namespace op::test {
namespace {

using testing::HasSubstr;

const Metric kTicks{.name = "TICKS", .count = 1};

// `hot` has 1000 samples under main, and one at the end of each of `paths` random paths.
void record_scattered(InventedSession& session, int paths, int depth, size_t name_length) {
  std::mt19937 random(1);
  session.add({"main", "hot"}, 1000, 1000);
  for (int path = 0; path < paths; ++path) {
    Words stack = {"main"};
    while (std::ssize(stack) < depth) {
      stack.push_back(std::string(name_length, 'f') + std::to_string(random() % 16));
    }
    stack.emplace_back("hot");
    session.add(stack, 1, 1);
  }
  session.record(kTicks);
}

std::string page_within(const InventedSession& session, const PageBudget& budget) {
  ReportRequest request;
  request.profile.select.session_dir = session.path("");
  const Notify ignore = [](std::string_view) {};
  const ResolvedProfile profile =
      load_profile(parse_specification({}), request.profile, html_format().needs, ignore);
  OutputStream out(session.path("page.html"));
  write_page({request, View::stacks, profile, nullptr, ignore}, budget, out);
  out.finish();
  return read_file(session.path("page.html"));
}

// The samples of each stack, by the names on it.
std::map<std::string, int> stacks_of_page(const nlohmann::json& page) {
  Words paths;
  for (size_t row = 0; row < page["stacks"]["up"].size(); ++row) {
    const size_t up = page["stacks"]["up"][row];
    const size_t function = page["places"]["fn"][page["stacks"]["place"][row].get<size_t>()];
    paths.push_back((up == 0 ? "" : paths[row - up] + ";") +
                    page["functions"]["name"][function].get<std::string>());
  }
  std::map<std::string, int> samples;
  for (size_t row = 0; row < page["counts"]["stack"].size(); ++row) {
    samples[paths[page["counts"]["stack"][row]]] += page["counts"]["samples"][row].get<int>();
  }
  return samples;
}

TEST(Budgets, ThePageFoldsSmallCallsAndStillAddsUp) {
  InventedSession session;
  session.add({"main", "rare"}, 1, 1);
  record_scattered(session, 200, 20, 1);
  const std::string whole = page_within(session, {});
  EXPECT_EQ(stacks_of_page(page_data(whole)).size(), 202U);

  const nlohmann::json folded = page_data(page_within(session, {.stacks = 2}));
  EXPECT_EQ(stacks_of_page(folded),
            (std::map<std::string, int>{
                {"main;hot", 1000}, {"main;[small calls];hot", 200}, {"main;[small calls]", 1}}));
  EXPECT_THAT(folded["notices"].dump(), HasSubstr("folded into [small calls]"));

  const std::string smaller = page_within(session, {.bytes = whole.size() - 1000});
  EXPECT_LE(smaller.size(), whole.size() - 1000);
  int samples = 0;
  for (const auto& [stack, count] : stacks_of_page(page_data(smaller))) samples += count;
  EXPECT_EQ(samples, 1201);
}

TEST(Budgets, AMetricOfNoWeightFoldsNothingOfAnother) {
  InventedSession session;
  session.add({"main", "hot"}, 1, 0);
  session.record({.name = "EMPTY_BLOCKS", .unit = Unit::bytes, .exact = true});
  session.add({"main", "hot"}, 30, 30);
  session.record(kTicks);
  EXPECT_EQ(stacks_of_page(page_data(page_within(session, {}))),
            (std::map<std::string, int>{{"main;hot", 31}}));
}

TEST(Budgets, AComparisonFoldsBothSidesAtOneCost) {
  InventedSession session;
  for (const uint64_t hot : {100, 10'000}) {
    session.add({"main", "hot"}, hot, hot);
    session.add({"main", "same"}, 50, 50);
    session.record(kTicks);
  }
  ReportRequest request;
  request.profile.select.session_dir = session.path("");
  const Notify ignore = [](std::string_view) {};
  const Diff diff =
      load_diff(parse_sides({"{", "run:1", "}", "{", "run:2", "}"}), {request.profile}, ignore);
  OutputStream out(session.path("page.html"));
  write_page({request, View::difference, diff.after.profile, &diff.before.profile, ignore},
             {.stacks = 2}, out, &diff);
  out.finish();
  EXPECT_EQ(stacks_of_page(page_data(read_file(session.path("page.html")))),
            (std::map<std::string, int>{{"main;hot", 10'100}, {"main;[small calls]", 100}}));
}

TEST(Budgets, TheSvgLeavesOutItsNarrowestFramesAndSaysSo) {
  InventedSession session;
  record_scattered(session, 100, 30, 4000);
  const Result result = session.report({"--format=flamegraph"});
  EXPECT_LT(result.out.size(), 10'100'000U);
  EXPECT_THAT(result.out, HasSubstr("main (1100 samples, 100.00%)"));
  EXPECT_THAT(result.err, HasSubstr("leaves out frames under 0.16%"));
  EXPECT_EQ(session.report({"--format=flamegraph", "-t", "0", "-o", "/dev/null"}).err, "");
}

TEST(Budgets, AHugeTreeGetsANoticeThatNamesASmallerView) {
  InventedSession session;
  record_scattered(session, 100, 100, 20'000);
  for (const char* view : {"--tree", "--tree=callers"}) {
    const Result result = session.report({view, "-o", "/dev/null"});
    EXPECT_EQ(result.status, 0);
    EXPECT_THAT(result.err, testing::ContainsRegex("about 19[0-9] MB. -t 1 ")) << view;
  }
  EXPECT_EQ(session.report({"--tree", "-t", "1", "-o", "/dev/null"}).err, "");
}

TEST(Thresholds, ADifferenceKeepsARowThatChangedByExactlySoMuch) {
  InventedSession session;
  for (const uint64_t samples : {20, 29}) {
    session.add({"grew"}, samples, samples);
    session.add({"shrank"}, 100 - samples, 100 - samples);
    session.record(kTicks);
  }
  const Result result = session.report({"-l", "-t", "45", "{", "run:1", "}", "{", "run:2", "}"});
  EXPECT_THAT(result.out, HasSubstr("grew")) << result;
  EXPECT_THAT(result.out, testing::Not(HasSubstr("shrank")));
}

TEST(Budgets, AColumnTitleIsCutBetweenCharacters) {
  InventedSession session;
  for (const char* city : {"a", "ééééééééé"}) session.add({"main"}, 30, 30, {{"city", city}});
  session.record(kTicks, {{"city", "city"}});
  EXPECT_THAT(session.report({"--separate=city"}).out, HasSubstr("city:éééé...|"));
}

TEST(ComparedPictures, CarryTheWarningAboutAThreadFilter) {
  InventedSession session;
  for (int run = 0; run < 2; ++run) {
    session.add({"main"}, 30, 30);
    session.record(kTicks);
  }
  const auto picture = [&](const char* format) {
    return session.report({format, "tid:7", "{", "run:1", "}", "{", "run:2", "}"}, "opdiff").out;
  };
  constexpr char kWarning[] = "with tid:, work that only moved";
  EXPECT_THAT(picture("--format=flamegraph"), HasSubstr(kWarning));
  EXPECT_THAT(page_data(picture("--format=html"))["notices"].dump(), HasSubstr(kWarning));
}

TEST(Annotation, NoNameOrPathEndsItsComment) {
  InventedSession session;
  session.add({"a*/b"}, 30, 30);
  session.record(kTicks);
  const Result result = session.report({"--assembly", "--search-dirs=/x*/y"}, "opannotate");
  EXPECT_THAT(result.out, HasSubstr("/* a*\\x2fb total:")) << result;
  EXPECT_THAT(result.out, HasSubstr("/x*\\x2fy"));
}

}  // namespace
}  // namespace op::test
