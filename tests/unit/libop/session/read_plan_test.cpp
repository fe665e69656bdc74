#include "tests/unit/libop/session/session_fixture.h"

namespace op::test {
namespace {

struct ReadPlans : SessionFixture {
  // main() calls two functions, on two CPUs, in each 10 ms of that second.
  static Profile busy_second(uint64_t second, MetricId metric = 0) {
    ProfileBuilder builder;
    const ImageId image = builder.image({.path = "/app"});
    const StackId main = builder.stack(kStackRoot, builder.frame({image, FileOffset(8), true}));
    for (uint64_t tick = 0; tick < 100; ++tick) {
      for (const int32_t cpu : {0, 1}) {
        builder.add(Count{metric,
                          builder.stack(main, builder.frame({image, FileOffset(64 + tick % 2)})),
                          builder.context({image, 7, 7, cpu, "worker"}),
                          kSomeMidnightNs + second * kSecondNs + tick * 10 * kMillisecondNs,
                          10 * kMillisecondNs, 1, 1000});
      }
    }
    return std::move(builder).finish();
  }

  void record_seconds(uint64_t seconds) {
    recording.run.start_ns = kSomeMidnightNs;
    SessionWriter writer(directory, recording, {.mode = WriterSettings::Mode::staged});
    for (uint64_t second = 0; second < seconds; ++second) {
      flush_attributed(writer, busy_second(second));
    }
    writer.finish();
  }

  void damage_the_first_chunk() const {
    std::string bytes = read_file(sample_files().at(0));
    bytes[40] ^= 1;
    write_file(sample_files().at(0), bytes);
  }
};

TEST_F(ReadPlans, AFlatViewGetsOneCountForEachSampledFrame) {
  record_seconds(3);
  const Profile flat =
      read_session(current(), {.callers = false, .dimensions = DimensionSet()}).profile;
  EXPECT_EQ(spell(flat), (Spelled{{"0 /app -1/-1/-1  0+0 /app+64", {300, 300'000}},
                                  {"0 /app -1/-1/-1  0+0 /app+65", {300, 300'000}}}));
  EXPECT_EQ(flat.counts.size(), 2);
  EXPECT_EQ(flat.frames.size(), 2);
}

TEST_F(ReadPlans, ChunksOutsideThePeriodAreNotEvenRead) {
  record_seconds(5);
  damage_the_first_chunk();
  const uint64_t begin_ns = kSomeMidnightNs + 2 * kSecondNs + 1;
  const Session part =
      read_session(current(), {.period = Interval{begin_ns, begin_ns + kSecondNs / 2}});
  EXPECT_THAT(part.warnings, testing::IsEmpty());
  EXPECT_EQ(total_samples(part.profile), 2 * 51);
  EXPECT_THAT(read().warnings, testing::SizeIs(1));
}

TEST_F(ReadPlans, ChunksOfOtherMetricsAreNotEvenRead) {
  recording.metrics.push_back({.name = "PAGE_FAULTS", .count = 1});
  SessionWriter writer(directory, recording, {});
  flush_attributed(writer, busy_second(0, 0));
  flush_attributed(writer, busy_second(1, 1));
  damage_the_first_chunk();
  const Session faults = read_session(
      current(), {.metrics = [](const Metric& metric) { return metric.name == "PAGE_FAULTS"; }});
  EXPECT_THAT(faults.warnings, testing::IsEmpty());
  EXPECT_EQ(spell(faults.profile), spell(busy_second(1, 1)));
}

TEST_F(ReadPlans, DetailIsGivenUpInOrderAndNoSampleWithIt) {
  record_seconds(10);
  const auto read_at_most = [&](size_t counts) {
    const Session session =
        read_session(current(), {.dimensions = DimensionSet(), .most_counts = counts});
    EXPECT_EQ(total_samples(session.profile), 2000);
    EXPECT_LE(session.profile.counts.size(), counts);
    return std::pair(session.coarsening.bucket_ns / kMillisecondNs, session.coarsening.merged);
  };
  EXPECT_EQ(read_at_most(2000), std::pair(uint64_t{0}, DimensionSet()));
  EXPECT_EQ(read_at_most(400), std::pair(uint64_t{100}, DimensionSet()));
  EXPECT_EQ(read_at_most(200), std::pair(uint64_t{100}, DimensionSet{"cpu"}));
  EXPECT_THAT(read_at_most(2).second, testing::Contains("time"));
}

TEST_F(ReadPlans, TheManifestAloneTellsTheExtent) {
  record_seconds(30);  // some of them compacted
  const Extent extent = read_outline(current()).extent.value();
  EXPECT_EQ(extent.samples, 6000);
  EXPECT_EQ(extent.first.begin_ns, kSomeMidnightNs);
  EXPECT_EQ(extent.last.end_ns, kSomeMidnightNs + 30 * kSecondNs);
  EXPECT_FALSE(read_outline(source_path("tests/sessions/v1/samples/current")).extent);
}

TEST_F(ReadPlans, EachRunAndEachLabelComesBack) {
  recording.declared = {{"colour", "colour"}, {"size", "block size", "bytes"}};
  Profile batch = one_count("/app", 5);
  batch.contexts[0].labels = {{"colour", "red"}, {"size", int64_t{-4}}};
  for (int run = 0; run < 2; ++run) {
    SessionWriter writer(directory, recording, {.mode = WriterSettings::Mode::append});
    flush_attributed(writer, batch);
  }
  const Session session = read();
  EXPECT_EQ(session.info.declared, recording.declared);
  ASSERT_EQ(session.profile.contexts.size(), 2);
  for (const int32_t run : {1, 2}) {
    EXPECT_EQ(session.profile.contexts[run - 1].run, run);
    EXPECT_EQ(session.profile.contexts[run - 1].labels, batch.contexts[0].labels);
  }
}

}  // namespace
}  // namespace op::test
