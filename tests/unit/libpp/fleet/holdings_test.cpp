#include "libpp/fleet/push/holdings.h"

#include <gtest/gtest.h>

#include <map>
#include <random>

#include "libop/base/clock.h"

namespace op::fleet {
namespace {

// Keeps the row of the highest revision for each minute, and of equal ones the last to arrive.
struct ModelTable {
  struct Row {
    uint64_t revision = 0;
    Holding held;
  };
  std::map<uint32_t, Row> rows;

  void insert(const Stretch& stretch) {
    for (uint32_t begin_s = stretch.key.begin_s; begin_s < stretch.end_s(); begin_s += kMinuteS) {
      const Row row{stretch.held.revision(),
                    begin_s == stretch.key.begin_s ? stretch.held : Holding()};
      if (row.revision >= rows[begin_s].revision) rows[begin_s] = row;
    }
  }
  Holdings holdings() const {
    Holdings all;
    for (const auto& [begin_s, row] : rows) {
      if (row.held.samples != 0) all[{0, begin_s}] = row.held;
    }
    return all;
  }
};

Holdings holdings_of(const std::vector<Count>& counts) {
  Holdings all;
  for (const Count& count : counts) {
    const Stretch stretch = stretch_of(count, {});
    all[stretch.key].add({.span_s = stretch.held.span_s, .samples = 1});
  }
  return all;
}

TEST(Holdings, AnyOrderOfRecordingCompactionAndDelayedRequestsGivesEachSampleOnce) {
  for (uint32_t seed = 0; seed < 300; ++seed) {
    std::mt19937 random(seed);
    std::vector<Count> session;
    std::vector<Holdings> copies;
    std::vector<Stretch> under_way;
    ModelTable table;
    for (int step = 0; step < 30; ++step) {
      if (session.empty() || random() % 2 == 0) {
        session.push_back(
            {.begin_ns = (kDayS + random() % 2 * 3600 + random() % 1300) * kSecondNs});
      } else {
        session[random() % session.size()].widen_bucket(kSpansS[random() % 3] * kSecondNs);
      }
      copies.push_back(holdings_of(session));
      const Holdings& pushed = random() % 4 == 0 ? copies[random() % copies.size()] : copies.back();
      for (const Stretch& stretch : missing_stretches(pushed, table.holdings())) {
        if (random() % 2 == 0) table.insert(stretch);
        under_way.push_back(stretch);
      }
    }
    for (const Stretch& stretch : missing_stretches(copies.back(), table.holdings()))
      table.insert(stretch);
    std::ranges::shuffle(under_way, random);
    for (const Stretch& stretch : under_way) {
      table.insert(stretch);
      uint64_t samples = 0;
      for (const auto& entry : table.rows) samples += entry.second.held.samples;
      ASSERT_EQ(samples, session.size()) << "seed " << seed;
    }
  }
}

TEST(Holdings, NamesThatAJitGaveLaterAreSentButNeverAtTheCostOfSamples) {
  const Holdings server = {{{0, 60}, {.samples = 10, .named = 2}}};
  EXPECT_EQ(missing_stretches({{{0, 60}, {.samples = 10, .named = 9}}}, server).size(), 1U);
  EXPECT_EQ(missing_stretches({{{0, 60}, {.samples = 9, .named = 9}}}, server).size(), 0U);
}

}  // namespace
}  // namespace op::fleet
