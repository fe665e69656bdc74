#include <gmock/gmock.h>

#include <random>

#include "libop/base/clock.h"
#include "pe_counting/count_limit.h"
#include "pe_counting/count_report.h"
#include "pe_counting/event_choice.h"

namespace op::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

// Each run has a count for each label.
CountReport report_of(const std::vector<std::string>& labels,
                      const std::vector<std::vector<uint64_t>>& runs) {
  std::vector<Event> events;
  events.reserve(labels.size());
  for (const std::string& label : labels) events.push_back({.label = label});
  std::vector<CountPeriod> periods;
  for (const std::vector<uint64_t>& counts : runs) {
    CountPeriod& period = periods.emplace_back(CountPeriod{"/bin/demo", 1200 * kMillisecondNs});
    for (size_t i = 0; i < counts.size(); ++i) period.tallies.push_back({i, 0, counts[i], 100});
  }
  return summarise_counts(periods, events, CountRows::total);
}

TEST(CountReport, HasOprofilesLayouts) {
  CountReport report = report_of({"CPU_CLK_UNHALTED"}, {{1234567}});
  EXPECT_EQ(format_count_table(report, false),
            "Events were actively counted for 1.2 seconds.\n"
            "Event counts (actual) for /bin/demo:\n"
            "\tEvent                    Count                    % time counted\n"
            "\tCPU_CLK_UNHALTED         1,234,567                100.00\n");
  EXPECT_EQ(format_count_brief(report), "CPU_CLK_UNHALTED,1234567,100.00\n");

  report.elapsed_ns = 125 * kSecondNs;
  report.separation = CountRows::by_cpu;
  report.rows[0] = {.label = "CYCLES", .id = 3, .scaled = true};
  EXPECT_EQ(format_count_table(report, false),
            "Events were actively counted for  2 minutes and 5 seconds.\n"
            "Event counts (scaled) for /bin/demo:\n"
            "\tEvent          CPU       Count                    % time counted\n"
            "\tCYCLES         3         -                        Event not counted\n");
  EXPECT_EQ(format_count_brief(report), "3,CYCLES,,Event not counted\n");
}

TEST(CountReport, AScaledEventIsShownInItsUnit) {
  const Event energy{.scale = 0x1p-32, .scaled_unit = "Joules", .label = "energy-pkg"};
  const auto report_for = [&](uint64_t count) {
    return summarise_counts({{"the whole system", kSecondNs, {{0, 0, count, 100}}}}, {energy},
                            CountRows::total);
  };
  const uint64_t count = uint64_t{2469} << 31;
  const CountReport report = report_for(count);
  EXPECT_THAT(format_count_table(report, false),
              testing::EndsWith("\tenergy-pkg         1,234.50                 100.00\n"
                                "energy-pkg is in Joules.\n"));
  EXPECT_EQ(format_count_brief(report), "energy-pkg,1234.50,100.00\n");
  EXPECT_EQ(format_count_brief(report_for(1 << 22)), "energy-pkg,0.000977,100.00\n");
  const std::string json = format_count_json(report, 0);
  EXPECT_THAT(json, HasSubstr(R"("count":1234.5,"unit":"Joules","raw_count":5302137126912)"));

  CountReport doubled = report_for(2 * count);
  ASSERT_TRUE(compare_counts(doubled, parse_count_baseline(json, CountRows::total)));
  EXPECT_THAT(format_count_json(doubled, 0),
              HasSubstr(R"("baseline":1234.5,"change_percent":100.0)"));
}

TEST(CountReport, RepeatsGiveTheMeanAndTheSampleDeviation) {
  EXPECT_EQ(format_count_brief(report_of({"A"}, {{900}, {1000}, {1100}})), "A,1000,100.00,10.00\n");
}

TEST(CountReport, RatesNeedBothTerms) {
  CountReport report =
      report_of({"BRANCHES", "BRANCH_MISSES", "CACHE_MISSES", "CYCLES", "INSTRUCTIONS"},
                {{200, 5, 7, 1000, 1500}});
  derive_count_metrics(report);
  EXPECT_THAT(format_count_table(report, false),
              testing::EndsWith("Derived from these:\n\t1.500 instructions per cycle\n"
                                "\t2.500 % of branches mispredicted\n"));
}

TEST(CountReport, ItsJsonServesAsABaseline) {
  const std::string json = format_count_json(report_of({"A", "B"}, {{200, 0}}), std::nullopt);
  CountReport report = report_of({"A", "B", "C"}, {{150, 4, 9}});
  EXPECT_TRUE(compare_counts(report, parse_count_baseline(json, CountRows::total)));
  EXPECT_EQ(format_count_brief(report), "A,150,100.00,-25.00\nB,4,100.00,\nC,9,100.00,\n");
  EXPECT_THROW(parse_count_baseline(json, CountRows::by_cpu), Error);
  for (const std::string& text : {json.substr(0, 40), std::string("[]"), std::string(9999, '['),
                                  std::string(R"({"version":1,"events":[{"count":1}]})")}) {
    EXPECT_THROW(parse_count_baseline(text, CountRows::total), Error);
  }
}

using CountRuns = std::vector<std::vector<uint64_t>>;

bool exceeds(const CountRuns& before, const CountRuns& after, double limit_percent) {
  const std::string json = format_count_json(report_of({"A"}, before), std::nullopt);
  CountReport report = report_of({"A"}, after);
  compare_counts(report, parse_count_baseline(json, CountRows::total));
  return exceeds_count_limit(report, limit_percent, [](std::string_view) {});
}

TEST(CountLimit, SingleRunsAreTakenAsTheyAre) {
  EXPECT_FALSE(exceeds({{1000}}, {{1050}}, 5));
  EXPECT_TRUE(exceeds({{1000}}, {{1051}}, 5));
  EXPECT_TRUE(exceeds({{0}}, {{1}}, 5));
  EXPECT_FALSE(exceeds({{0}}, {{0}}, 0));
}

TEST(CountLimit, AgreesWithTablesOfStudentsT) {
  // The standard error is 81.65, and t is 2.776 for four degrees of freedom: 226.7.
  const CountRuns before{{900}, {1000}, {1100}};
  EXPECT_FALSE(exceeds(before, {{1126}, {1226}, {1326}}, 0));
  EXPECT_TRUE(exceeds(before, {{1127}, {1227}, {1327}}, 0));
  // Against one run it is 115.47, and t is 4.303 for two: 496.8.
  EXPECT_FALSE(exceeds(before, {{1496}}, 0));
  EXPECT_TRUE(exceeds(before, {{1497}}, 0));
}

TEST(CountLimit, TellsASlowdownFromNoise) {
  std::mt19937 random(1);
  const auto runs_around = [&](double mean) {
    CountRuns runs;
    std::normal_distribution<double> count(mean, 0.03 * mean);
    for (int i = 0; i < 5; ++i) runs.push_back({static_cast<uint64_t>(count(random))});
    return runs;
  };
  int false_alarms = 0;
  int caught = 0;
  for (int i = 0; i < 200; ++i) {
    const CountRuns before = runs_around(1e6);
    false_alarms += exceeds(before, runs_around(1e6), 5) ? 1 : 0;
    caught += exceeds(before, runs_around(1.15e6), 5) ? 1 : 0;
  }
  EXPECT_LE(false_alarms, 1);
  EXPECT_GE(caught, 190);
}

TEST(CountSettings, IntervalsAreRoundedToTenthsOfASecond) {
  CountSettings settings;
  set_count_interval(settings, "249:3");
  EXPECT_EQ(settings.interval_ns, 200 * kMillisecondNs);
  EXPECT_EQ(settings.interval_limit, 3);
  set_count_interval(settings, "1");
  EXPECT_EQ(settings.interval_ns, 100 * kMillisecondNs);
  for (const char* text : {"", "0", "-5", "100:", "100:0", "1s"}) {
    EXPECT_THROW(set_count_interval(settings, text), Error) << text;
  }
}

TEST(CountEvents, AnOrdinaryUserIsToldWhatIsLeftOut) {
  std::vector<std::string> notices;
  const std::vector<Event> events = choose_count_events(
      {.detailed = true}, EventCatalog::for_cpu_type("generic/unknown"), PerfPolicy{.paranoid = 2},
      [](const perf_event_attr& attr) { return attr.type == PERF_TYPE_HW_CACHE ? ENOENT : 0; },
      [&](std::string_view notice) { notices.emplace_back(notice); });
  EXPECT_EQ(events.size(), 8);
  for (const Event& event : events) EXPECT_FALSE(event.kernel) << event.name;
  EXPECT_THAT(notices, ElementsAre(HasSubstr("L1D_LOADS, L1D_MISSES"),
                                   HasSubstr("CONTEXT_SWITCHES"), HasSubstr("user space only")));
}

}  // namespace
}  // namespace op::test
