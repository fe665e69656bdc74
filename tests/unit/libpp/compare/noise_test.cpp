#include <gtest/gtest.h>

#include <random>

#include "libpp/compare/changes.h"
#include "libpp/select/classes.h"

namespace op {
namespace {

// From the tables of the NIST/SEMATECH handbook, 1.3.6.7.
TEST(Noise, CriticalValuesAgreeWithPublishedTables) {
  EXPECT_NEAR(critical_value(0, 0.05), 1.960, 1e-3);
  EXPECT_NEAR(critical_value(0, 0.002), 3.090, 1e-3);
  EXPECT_NEAR(critical_value(1, 0.05), 12.706, 1e-3);
  EXPECT_NEAR(critical_value(2, 0.01), 9.925, 1e-3);
  EXPECT_NEAR(critical_value(3, 0.002), 10.215, 1e-3);
  EXPECT_NEAR(critical_value(8, 0.05), 2.306, 1e-3);
  EXPECT_NEAR(critical_value(25, 0.01), 2.787, 1e-3);
  EXPECT_NEAR(critical_value(100, 0.05), 1.984, 1e-3);
}

// How one side of a synthetic comparison is drawn.
struct Recipe {
  int runs = 5;
  double spread = 0;     // of each function's cost between runs, as a fraction
  uint64_t period = 10;  // units of cost for each sample
  double slowdown = 1;   // of every function
};

constexpr size_t kSyntheticFunctions = 12;

// From 300 samples a run down to one in several runs.
double true_cost(size_t function, const Recipe& recipe) {
  return 3000 * std::pow(0.5, function) * recipe.slowdown;
}

Side draw_side(const Recipe& recipe, std::mt19937_64& random) {
  Selection selection{.directories = {"/nonexistent"},
                      .info = {.metrics = {{.name = "COST", .count = recipe.period}}},
                      .dimensions = built_in_dimensions(),
                      .apart = {dimension::kRun}};
  Profile& profile = selection.profile;
  Image& image = profile.images.emplace_back(Image{.kind = ImageKind::jit, .path = "1.jo"});
  for (uint32_t id = 0; id < kSyntheticFunctions; ++id) {
    const uint64_t start = uint64_t{16} * id;
    image.symbols.push_back({FileOffset(start), 16, std::to_string(id), RuntimeAddress(start)});
    profile.frames.push_back({0, FileOffset(start)});
    profile.stacks.push_back({kStackRoot, id});
  }
  std::normal_distribution<double> normal;
  for (int run = 1; run <= recipe.runs; ++run) {
    selection.info.runs.push_back({.finished = true});
    profile.contexts.push_back({.run = run});
    for (uint32_t id = 0; id < kSyntheticFunctions; ++id) {
      const double cost = true_cost(id, recipe) * (1 + recipe.spread * normal(random));
      const uint64_t samples =
          std::poisson_distribution<uint64_t>(cost / static_cast<double>(recipe.period))(random);
      if (samples == 0) continue;
      profile.counts.push_back({.stack = id,
                                .context = static_cast<ContextId>(run - 1),
                                .samples = samples,
                                .weight = samples * recipe.period});
    }
  }
  assign_classes(selection);
  Runs runs = find_runs(selection, Per::Kind::run, 1);
  return {"", ResolvedProfile(std::move(selection), {}, {.callers = true}), std::move(runs)};
}

struct Coverage {
  double whole = 0;      // how often the whole program's interval held the truth
  double every_row = 0;  // and how often all those of the table did
};

Coverage measure_coverage(const Recipe& before, const Recipe& after) {
  constexpr int kTrials = 400;
  std::mt19937_64 random(1);
  const auto holds = [](const Change& change, double truth) {
    return std::abs(change.difference() - truth) <= change.margin;
  };
  const auto true_change = [&](size_t id) { return true_cost(id, after) - true_cost(id, before); };
  double whole = 0;
  for (size_t id = 0; id < kSyntheticFunctions; ++id) whole += true_change(id);
  Coverage coverage;
  for (int trial = 0; trial < kTrials; ++trial) {
    Diff diff{.before = draw_side(before, random), .after = draw_side(after, random)};
    diff.functions = pair_functions(diff.before.profile, diff.after.profile, true);
    const auto row_holds = [&](const ChangeRow& row) {
      return holds(row.self, true_change(std::stoul(diff.functions.pairs[row.function].name)));
    };
    if (holds(whole_change(diff), whole)) coverage.whole += 1.0 / kTrials;
    if (std::ranges::all_of(function_changes(diff).rows, row_holds)) {
      coverage.every_row += 1.0 / kTrials;
    }
  }
  return coverage;
}

// 95%, give or take the three standard errors of 400 trials. The upper bound shows that intervals
// do not hold merely by being wide.
void expect_coverage(const Recipe& before, const Recipe& after) {
  const Coverage coverage = measure_coverage(before, after);
  EXPECT_NEAR(coverage.whole, 0.95, 0.033);
  EXPECT_GE(coverage.every_row, 0.95 - 0.033);
  testing::Test::RecordProperty("whole", std::to_string(coverage.whole));
  testing::Test::RecordProperty("every_row", std::to_string(coverage.every_row));
}

TEST(Coverage, FromRuns) {
  expect_coverage({.spread = 0.1}, {.spread = 0.1, .slowdown = 1.3});
}

TEST(Coverage, FromFewRunsThatVaryUnequally) {
  expect_coverage({.runs = 3, .spread = 0.15}, {.runs = 6, .spread = 0.02});
}

TEST(Coverage, FromTheRunsOfOneSide) {
  expect_coverage({.spread = 0.1}, {.runs = 1, .spread = 0.1});
}

TEST(Coverage, FromSamplingAlone) {
  expect_coverage({.runs = 1}, {.runs = 1, .slowdown = 1.3});
}

TEST(Coverage, FromSamplingAtUnequalRates) {
  expect_coverage({.runs = 1, .period = 50}, {.runs = 1, .period = 1});
}

}  // namespace
}  // namespace op
