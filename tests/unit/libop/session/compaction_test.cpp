#include "libop/session/store/compaction.h"

#include <atomic>
#include <random>
#include <thread>

#include "tests/unit/libop/session/session_fixture.h"

namespace op::test {
namespace {

struct Compaction : SessionFixture {
  // One sample a minute, each from a new process but for those of the long-lived pid 1.
  void record_minutes(int minutes, WriterSettings settings) {
    settings.is_running = [](int32_t pid) { return pid == 1; };
    SessionWriter writer(directory, recording, std::move(settings));
    for (int minute = 0; minute < minutes; ++minute) {
      flush_attributed(writer,
                       one_count("/app", 1, minute * 60ULL, minute % 2 == 0 ? 1 : minute + 1));
    }
  }
};

TEST_F(Compaction, OldSamplesGetWiderBucketsAndNoneIsLost) {
  record_minutes(330, {});
  const Session session = read();
  EXPECT_EQ(total_samples(session.profile), 330);
  EXPECT_EQ(sample_files().size(), 3);
  const uint64_t end_ns = kSomeMidnightNs + 329 * 60 * kSecondNs;
  uint64_t of_the_living = 0;
  for (const Count& count : session.profile.counts) {
    const uint64_t age_ns = end_ns - count.begin_ns;
    const int32_t pid = session.profile.contexts[count.context].pid;
    EXPECT_LE(count.span_ns, std::max(age_ns / 50, 10 * kMillisecondNs));
    if (pid == 1) of_the_living += count.samples;
    if (age_ns < kGroupsPerLevel * 60 * kSecondNs) continue;
    EXPECT_GE(count.span_ns, kSecondNs);
    EXPECT_THAT(pid, testing::AnyOf(1, kMerged));
  }
  EXPECT_EQ(of_the_living, 165);
}

TEST_F(Compaction, SeparatedThreadsStayApart) {
  recording.separation.insert("tid");
  record_minutes(30, {});
  EXPECT_EQ(read().profile.contexts.size(), 16);
}

TEST_F(Compaction, SizeLimitDropsTheOldestAndSaysSo) {
  record_minutes(100, {.max_bytes = 1500});
  const Session session = read();
  uint64_t bytes = 0;
  for (const Path& file : sample_files()) bytes += std::filesystem::file_size(file);
  EXPECT_LE(bytes, 1500);
  const Ledger ledger = session.info.ledger();
  EXPECT_TRUE(ledger.balances());
  EXPECT_EQ(ledger.received, 100);
  EXPECT_EQ(ledger.attributed, total_samples(session.profile));
  for (const Count& count : session.profile.counts) {
    EXPECT_GE(count.begin_ns,
              kSomeMidnightNs + counter(ledger.lost, loss::kExpired) * 60 * kSecondNs);
  }
}

TEST_F(Compaction, DamagedFileIsSetAsideAndStillReported) {
  SessionWriter writer(directory, recording, {});
  flush_attributed(writer, one_count("/app", 1000));
  write_file(sample_files()[0], "");
  for (int second = 0; second < 60; ++second)
    flush_attributed(writer, one_count("/app", 1, second));
  EXPECT_EQ(total_samples(read().profile), 60);
  EXPECT_EQ(read().warnings.size(), 1);
}

TEST_F(Compaction, AFileTooLargeToMergeQuicklyIsKeptAsItIs) {
  std::string noise(3 << 19, '\0');
  std::generate(noise.begin(), noise.end(), std::minstd_rand());
  SessionWriter writer(directory, recording, {});
  for (size_t minute = 0; minute <= kGroupsPerLevel; ++minute) {
    Profile batch = one_count("/app", 1, minute * 60);
    if (minute < kGroupsPerLevel / 2) {
      batch.images[0].symbols = {{.offset = FileOffset(64), .size = 1, .code = noise}};
    }
    flush_attributed(writer, batch);
  }
  const Session session = read();
  EXPECT_EQ(total_samples(session.profile), kGroupsPerLevel + 1);
  EXPECT_EQ(sample_files().size(), 2);
  for (const Count& count : session.profile.counts) EXPECT_EQ(count.span_ns, 10 * kMillisecondNs);
}

TEST_F(Compaction, ReaderAlwaysSeesAWholeFlush) {
  SessionWriter writer(directory, recording, {});
  std::atomic<bool> done = false;
  const std::jthread recorder([&] {
    for (int second = 0; second < 100; ++second)
      flush_attributed(writer, one_count("/a", 1, second));
    done = true;
  });
  while (!done) {
    const Session session = read();
    ASSERT_THAT(session.warnings, testing::IsEmpty());
    ASSERT_EQ(total_samples(session.profile), session.info.ledger().attributed);
  }
}

}  // namespace
}  // namespace op::test
