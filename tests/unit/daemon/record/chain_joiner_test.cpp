#include "daemon/record/perf_data/chain_joiner.h"

#include <fmt/core.h>
#include <gmock/gmock.h>

#include <random>

#include "daemon/record/perf_data/importer.h"
#include "libop/perf/record_decoder.h"
#include "tests/support/paths.h"
#include "tests/support/synthetic_records.h"

namespace op::test {
namespace {

using testing::ElementsAre;

constexpr uint64_t kInKernel = 0xffffffff81000000;

class DeferredChains : public testing::Test {
 protected:
  void feed(const std::string& bytes) { joiner_.add(decoder_.decode(bytes), 0); }

  void sample(const SyntheticTask& task, uint64_t address, uint64_t cookie) {
    std::vector<uint64_t> chain;
    if (address >= kInKernel) chain = {PERF_CONTEXT_KERNEL, address};
    chain.insert(chain.end(), {kContextUserDeferred, cookie});
    feed(writer_.sample(task, {address, address >= kInKernel, 1, chain}));
  }

  // A sample as "TID@TIME" and the last byte of each word of its chain.
  void note(const Record& record) {
    const auto* sample = std::get_if<SampleRecord>(&record.body);
    if (sample == nullptr) return seen_.push_back("other");
    std::string text = fmt::format("{}@{}", sample->tid, record.time_ns);
    for (size_t index = 0; index < sample->call_chain.size(); ++index) {
      const uint64_t word = sample->call_chain[index];
      text += word == PERF_CONTEXT_KERNEL ? " kernel"
              : word == PERF_CONTEXT_USER ? " user"
                                          : fmt::format(" {:x}", word & 0xff);
    }
    seen_.push_back(text + (sample->user_chain_is_lost ? " lost" : ""));
  }

  const RecordWriter writer_{RecordWriter::usual_attr(PERF_SAMPLE_CALLCHAIN)};
  const RecordDecoder decoder_{RecordWriter::usual_attr(PERF_SAMPLE_CALLCHAIN)};
  std::vector<std::string> seen_;
  ChainJoiner joiner_{[this](const Record& record, MetricId) { note(record); }, 64 << 10};
};

TEST_F(DeferredChains, JoinEverySampleOfTheirCookieAndNoOther) {
  sample({1, 1, 10}, kInKernel + 1, 100);
  sample({1, 2, 11}, 0x1005, 200);
  sample({1, 1, 12}, kInKernel + 2, 100);
  feed(writer_.deferred_chain({1, 2, 13}, 200, {0x1005, 0x1006}));
  feed(writer_.deferred_chain({1, 1, 14}, 999, {0x1009}));
  for (int copy = 0; copy < 2; ++copy) feed(writer_.deferred_chain({1, 1, 14}, 100, {0x1003}));
  sample({1, 1, 15}, kInKernel + 4, 100);
  EXPECT_THAT(seen_, ElementsAre("2@11 user 5 6", "1@10 kernel 1 user 3", "1@12 kernel 2 user 3",
                                 "1@15 kernel 4 user 3"));
}

TEST_F(DeferredChains, ASampleWhoseChainNeverComesIsKeptAndMarked) {
  sample({1, 1, 10}, kInKernel + 1, 100);
  sample({1, 1, 11}, 0x1002, 101);
  feed(writer_.deferred_chain({1, 1, 12}, 100, {0x1003}));
  joiner_.finish();
  EXPECT_THAT(seen_, ElementsAre("1@10 kernel 1 lost", "1@11 lost"));
}

TEST_F(DeferredChains, NoSampleWaitsPastWhatWouldChangeItsOwner) {
  for (const std::string& change : {writer_.exit({1, 2}), writer_.comm({1, 1}, "next", true),
                                    writer_.mmap2({1, 1}, {0x1000, 0x1000, "/b.so"})}) {
    seen_.clear();
    sample({1, 2, 10}, 0x1005, 100);
    feed(writer_.mmap2({1, 1}, {0x2000, 0x1000, "/elsewhere.so"}));
    feed(writer_.comm({3, 3}, "stranger", true));
    feed(change);
    EXPECT_THAT(seen_, ElementsAre("other", "other", "2@10 lost", "other"));
  }
}

TEST_F(DeferredChains, FewWaitHoweverManyThreadsStayInTheKernel) {
  for (const bool one_thread : {true, false}) {
    seen_.clear();
    for (int32_t count = 1; count <= 2000; ++count) {
      const int32_t tid = one_thread ? 1 : count;
      sample({1, tid}, kInKernel, tid);
      ASSERT_LT(count - seen_.size(), 500);
    }
    joiner_.finish();
    EXPECT_EQ(seen_.size(), 2000);
  }
}

TEST_F(DeferredChains, InAnyOrderOfRecordsEverySampleComesOutOnce) {
  std::mt19937 random(1);
  const auto below = [&](uint32_t bound) { return static_cast<int32_t>(random() % bound); };
  std::set<std::string> expected;
  for (uint64_t time_ns = 1; time_ns <= 5000; ++time_ns) {
    const SyntheticTask task{below(3), below(4), time_ns};
    const std::string others[] = {
        writer_.exit(task), writer_.comm(task, "x", true), writer_.fork(task, below(3), below(4)),
        writer_.mmap2(task, {0x1000, 2, "/a"}), writer_.deferred_chain(task, below(8), {0x1001})};
    if (below(2) == 0) {
      feed(others[below(std::size(others))]);
    } else {
      sample(task, (below(2) == 0 ? kInKernel : 0x1000) + below(4), below(8));
      expected.insert(fmt::format("{}@{}", task.tid, time_ns));
    }
  }
  joiner_.finish();
  std::erase(seen_, "other");
  EXPECT_EQ(seen_.size(), expected.size());
  for (const std::string& text : seen_)
    EXPECT_EQ(expected.erase(text.substr(0, text.find(' '))), 1);
}

TEST(DeferredImport, AKernelSampleWithoutItsUserFramesIsCut) {
  const perf_event_attr attr = RecordWriter::usual_attr(PERF_SAMPLE_CALLCHAIN);
  const RecordWriter writer(attr);
  const auto sample = [&](uint64_t time_ns, uint64_t cookie) {
    return writer.sample(
        {.time_ns = time_ns},
        {kInKernel, true, 1, {PERF_CONTEXT_KERNEL, kInKernel, kContextUserDeferred, cookie}});
  };
  const perf_event_header attr_header{64, 0, sizeof(perf_event_header) + sizeof(attr)};
  const std::string bytes = "PERFILE2" + RecordWriter::pack(uint64_t{16}, attr_header, attr) +
                            writer.mmap({}, {kInKernel, 0x1000, "[kernel.kallsyms]_text", kInKernel,
                                             0, "", PERF_RECORD_MISC_KERNEL}) +
                            writer.mmap2({}, {0x1000, 0x1000, "/no/app"}) + sample(1, 100) +
                            writer.deferred_chain({.time_ns = 2}, 100, {0x1010, 0x1020}) +
                            sample(3, 101);
  const TempDir directory;
  PerfDataInput input(bytes);
  const Ledger ledger = import_perf_data(input, {.name = "input", .session_dir = directory.path()},
                                         [](std::string_view) {});
  EXPECT_EQ(ledger.attributed, 2);
  EXPECT_EQ(ledger.cut_stacks, (Ledger::Counters{{cut::kUserFramesLost, 1}}));
}

TEST_F(DeferredChains, OneThatClaimsMoreThanItHoldsIsMalformed) {
  const std::string record = writer_.deferred_chain({}, 100, {1, 2, 3}).substr(0, 40);
  EXPECT_TRUE(std::holds_alternative<MalformedRecord>(decoder_.decode(record).body));
}

}  // namespace
}  // namespace op::test
