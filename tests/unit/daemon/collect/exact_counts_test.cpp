// The stories of tests/e2e/operf/attribution_test.cpp, replayed. A live timer gives only about the
// right number of samples; here not one may be missing, doubled or misplaced.
#include <gtest/gtest.h>

#include "tests/unit/daemon/collect/replay.h"

namespace op::test {
namespace {

class ExactCounts : public testing::Test {
 protected:
  SyntheticTask now(int32_t pid, int32_t tid = 0) {
    ++records_;
    return {.pid = pid,
            .tid = tid != 0 ? tid : pid,
            .time_ns = records_ * 250'000,
            .cpu = static_cast<uint32_t>(records_ % 3)};
  }

  // With a flush now and then, at no round number.
  void spin(int32_t pid, int32_t tid, uint64_t address, int samples) {
    for (int taken = 0; taken < samples; ++taken) {
      replay_.sample(now(pid, tid), address);
      if (records_ % 337 == 0) flush();
    }
  }

  void flush() {
    const Batch batch = replay_.collector.take_batch();
    for (const auto& [stack, samples] : fold(batch.profile)) stacks_[stack] += samples;
    for (const Count& count : batch.profile.counts) {
      by_thread_[batch.profile.contexts[count.context].tid] += count.samples;
      by_metric_[count.metric].first += count.samples;
      by_metric_[count.metric].second += count.weight;
    }
    ledger_ += batch.ledger;
  }

  void expect_stacks(const Folded& expected, uint64_t lost = 0) {
    flush();
    EXPECT_EQ(stacks_, expected);
    uint64_t samples = 0;
    for (const auto& row : expected) samples += row.second;
    EXPECT_EQ(ledger_.attributed, samples);
    EXPECT_EQ(ledger_.received, samples + lost);
    EXPECT_EQ(ledger_.total_lost(), lost);
  }

  // The program is mapped at 0x1000, and `library` at 0x5000.
  void set_running(int32_t pid, const std::string& path, const std::string& library = "/libc.so") {
    replay_.system.running[pid] = {{{pid, path.substr(1)}},
                                   {{{.start = RuntimeAddress(0x1000), .size = 0x1000}, path, true},
                                    {{.start = RuntimeAddress(0x5000), .size = 0x1000}, library}}};
  }

  Replay replay_;
  uint64_t records_ = 0;
  Folded stacks_;
  std::map<int32_t, uint64_t> by_thread_;
  std::map<MetricId, std::pair<uint64_t, uint64_t>> by_metric_;  // samples and weight
  Ledger ledger_;
};

TEST_F(ExactCounts, AKeptStackOutlastsItsBatchAndItsProcess) {
  replay_.exec(now(2), "/program");
  const Sample sample{
      .time_ns = now(2).time_ns, .pid = 2, .tid = 2, .address = RuntimeAddress(0x1010)};
  const KeptTask task = replay_.collector.keep(2, 2);
  const KeptStack stack = replay_.collector.trace(sample).value();
  expect_stacks({});
  replay_.exec(now(2), "/another");
  replay_.collector.add(sample, task, stack);
  replay_.collector.add(sample, task, stack);
  expect_stacks({{"/program: /program+10", 2}});
}

TEST_F(ExactCounts, TwoBuildsAtOnePathInOneRunStayApart) {
  for (const auto& [pid, samples] : {std::pair{2, 1200}, {3, 400}}) {
    replay_.system.binaries["/program"] = std::make_shared<Binary>(
        Image{.path = "/program", .identity = {.build_id = std::to_string(pid)}});
    replay_.exec(now(pid), "/program");
    for (int taken = 0; taken < samples; ++taken) replay_.sample(now(pid), 0x1010);
    replay_.feed(replay_.writer.exit(now(pid)));
  }
  const Profile profile = replay_.collector.take_batch().profile;
  Folded by_build;
  for (const Count& count : profile.counts) {
    const Image& image = profile.images[profile.frames[profile.stacks[count.stack].frame].image];
    by_build[image.identity.build_id] += count.samples;
  }
  EXPECT_EQ(by_build, (Folded{{"2", 1200}, {"3", 400}}));
}

TEST_F(ExactCounts, AfterProcessRecordsAreLostSamplesGoToWhatIsMappedNow) {
  replay_.exec(now(1), "/host");
  replay_.map(now(1), 0x5000, "/a.so");
  spin(1, 1, 0x5010, 7);
  set_running(1, "/host", "/b.so");
  replay_.collector.forget_processes();
  spin(1, 1, 0x5010, 400);
  expect_stacks({{"/host: /a.so+10", 7}, {"/host: /b.so+10", 400}});
}

TEST_F(ExactCounts, TwoEventsCountTogetherAsTheyDoApart) {
  replay_.exec(now(1), "/app");
  for (int tick = 0; tick < 800; ++tick) {
    replay_.feed(replay_.writer.sample(now(1), {.address = 0x1010, .period = 250'000}), 0);
    if (tick % 8 != 0) continue;
    replay_.feed(replay_.writer.sample(now(1), {.address = 0x1010, .period = 100}), 1);
  }
  expect_stacks({{"/app: /app+10", 900}});
  EXPECT_EQ(by_metric_, (decltype(by_metric_){{0, {800, 200'000'000}}, {1, {100, 10'000}}}));
}

TEST_F(ExactCounts, ChildrenOfAnEarlierProcessHaveItsMappingsUntilTheyExec) {
  set_running(1, "/parent");
  replay_.collector.adopt_process(1, 0);
  for (int32_t child = 2; child < 102; ++child) {
    replay_.feed(replay_.writer.fork(now(1), child, child));
    spin(child, child, 0x1010, 40);
    if (child % 2 == 0) {
      replay_.exec(now(child), "/other");
      spin(child, child, 0x1010, 40);
    }
    replay_.feed(replay_.writer.exit(now(child)));
  }
  expect_stacks({{"/parent: /parent+10", 4000}, {"/other: /other+10", 2000}});
}

TEST_F(ExactCounts, AWorkerThatOutlivesTheMainThreadIsFollowed) {
  replay_.exec(now(1), "/app");
  replay_.feed(replay_.writer.fork(now(1), 1, 2));
  replay_.feed(replay_.writer.exit(now(1)));
  records_ += 240'000;  // a minute, by when an ended process would be forgotten
  spin(1, 2, 0x1010, 400);
  expect_stacks({{"/app: /app+10", 400}});
  EXPECT_EQ(by_thread_, (decltype(by_thread_){{2, 400}}));
}

TEST_F(ExactCounts, SystemWideCoversProcessesThatWereAlreadyRunning) {
  set_running(7, "/server");
  set_running(8, "/other");
  replay_.collector.adopt_process(7, 0);
  for (int turn = 0; turn < 100; ++turn) {
    spin(7, 7, 0x1010, 8);
    spin(8, 8, 0x5010, 3);
    spin(0, 0, kKernelStart, 1);
  }
  expect_stacks(
      {{"/server: /server+10", 800}, {"/other: /libc.so+10", 300}, {"swapper: kernel+0", 100}});
}

TEST_F(ExactCounts, SamplesLostWhileTheRecorderIsStoppedAreAllCounted) {
  replay_.exec(now(1), "/app");
  spin(1, 1, 0x1010, 31);
  replay_.feed(replay_.writer.lost(now(1), 1500));
  spin(1, 1, 0x1010, 400);
  replay_.feed(replay_.writer.lost(now(1), 69));
  expect_stacks({{"/app: /app+10", 431}}, 1569);
}

}  // namespace
}  // namespace op::test
