// Live tests of operf allow for a timer that drifts. These replay the same stories through a whole
// recording, and allow nothing.
#include <gmock/gmock.h>

#include <deque>
#include <map>

#include "daemon/record/recording.h"
#include "daemon/sources/kernel/duplicate_filter.h"
#include "daemon/sources/kernel/perf_records.h"
#include "libop/perf/record_decoder.h"
#include "libop/session/metrics/coverage.h"
#include "libop/session/reading/session_reader.h"
#include "tests/support/paths.h"
#include "tests/support/synthetic_records.h"

namespace op::test {
namespace {

constexpr int32_t kReplayedPid = 5'000'000;  // above any real one
constexpr int kReplayedThreads = 5;

// Each time it is resumed, five threads take 400 samples each. As after attaching amid churn, the
// odd ones have two copies of the event.
class ReplayedWorkers final : public Source {
 public:
  explicit ReplayedWorkers(const SourceContext& context) : context_(context) {}

  void declare(RecordingInfo& recording) const override {
    recording.metrics.push_back({.name = "TICKS", .count = 1});
  }

  void set_sampling(bool on) override {
    if (!on) return;
    add(writer_.mmap2({kReplayedPid}, {0x1000, 0x1000, "/no/program"}));
    for (uint32_t tick = 0; tick < 400; ++tick) {
      for (int thread = 0; thread < kReplayedThreads; ++thread) {
        SyntheticTask task{.pid = kReplayedPid, .tid = kReplayedPid + thread, .cpu = tick % 2};
        for (int copy = 0; copy <= thread % 2; ++copy) {
          task.id = 10 * task.cpu + (copy + tick / 2) % (1 + thread % 2);
          add(writer_.sample(task, {.address = 0x1010}));
        }
      }
    }
  }

  std::span<RecordQueue* const> refresh() override { return queues_; }

  void charge(size_t, const TimedRecord& timed, Collector& collector) override {
    Record record = decoder_.decode(timed.bytes);
    record.time_ns = timed.time_ns;
    const auto* sample = std::get_if<SampleRecord>(&record.body);
    if (sample != nullptr && !duplicates_.accept(*sample, 0, decoder_.id_of(timed.bytes))) return;
    charge_record(collector, record);
  }

 private:
  void add(std::string record) {
    queue_.add({context_.clock.now_ns(), records_.emplace_back(std::move(record))});
  }

  const SourceContext context_;
  const RecordWriter writer_{RecordWriter::usual_attr()};
  const RecordDecoder decoder_{RecordWriter::usual_attr()};
  DuplicateFilter duplicates_;
  std::deque<std::string> records_;
  SortingQueue queue_;
  RecordQueue* const queues_[1] = {&queue_};
};

class ExactCounts : public testing::Test {
 protected:
  void expect_400_in_each_thread() {
    ASSERT_TRUE(recording_.dump(JitNamer::Moment::end));
    recording_.finish();
    const Session session = read_session(dir_ / "data/samples/current");
    std::map<int32_t, uint64_t> by_thread;
    for (const Count& count : session.profile.counts) {
      by_thread[session.profile.contexts[count.context].tid] += count.samples;
    }
    EXPECT_EQ(by_thread.size(), kReplayedThreads);
    EXPECT_THAT(by_thread, testing::Each(testing::Pair(testing::_, 400)));
    Ledger ledger = session.info.ledger();
    ledger.incidents.erase(kPausedMs);  // a slow disk may hold up the start
    EXPECT_EQ(ledger, (Ledger{.received = 2000, .attributed = 2000}));
  }

  const SourceMaker sources_[1] = {[](const SourceContext& context) -> std::unique_ptr<Source> {
    return std::make_unique<ReplayedWorkers>(context);
  }};
  TempDir dir_;
  LiveSession session_{dir_ / "data", SessionDirectory::Policy::personal};
  Recording recording_{session_,
                       {.scope = Scope::command, .sample_from_exec = false},
                       {},
                       [](std::string_view) {},
                       sources_};
};

TEST_F(ExactCounts, AttachingAmidChurnFindsEveryThreadOnce) {
  recording_.open();
  recording_.recorder().resume();
  expect_400_in_each_thread();
}

TEST_F(ExactCounts, ACommandThatDeletesTheSessionIsStillProfiled) {
  recording_.open();
  recording_.recorder().resume();
  std::filesystem::remove_all(dir_ / "data");
  recording_.restore();
  expect_400_in_each_thread();
}

}  // namespace
}  // namespace op::test
