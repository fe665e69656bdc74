#include <gtest/gtest.h>
#include <rapidcheck.h>

#include <random>

#include "daemon/collect/record_queue.h"
#include "tests/unit/daemon/collect/replay.h"

namespace op::test {
namespace {

constexpr uint64_t kAddresses = 32;

// Remembers what is at each single address of each process.
class NaiveMachine {
 public:
  // Applies one step, chosen by the bits of `choice`, here and to `replay`.
  void step(uint64_t choice, Replay& replay) {
    const auto take = [&](uint64_t range) { return std::exchange(choice, choice / range) % range; };
    const auto pid = static_cast<int32_t>(1 + take(3));
    const uint64_t kind = take(8);
    if (kind == 0) {
      const auto child = static_cast<int32_t>(1 + (pid + take(2)) % 3);
      replay.feed(replay.writer.fork({pid}, child, child));
      spaces_[child] = spaces_[pid];
    } else if (kind == 1) {
      replay.feed(replay.writer.comm({pid}, "name", true));
      spaces_[pid].clear();
    } else {
      const SyntheticMapping mapping{take(kAddresses), take(12), fmt::format("/{}", take(4)),
                                     take(50)};
      replay.feed(replay.writer.mmap2({pid}, mapping));
      for (uint64_t at = 0; at < mapping.size; ++at) {
        spaces_[pid][mapping.start + at] =
            fmt::format("{}+{:x}", mapping.path, mapping.offset + at);
      }
    }
  }

  std::string at(int32_t pid, uint64_t address) {
    return spaces_[pid].contains(address) ? spaces_[pid][address] : "[unknown]+0";
  }

 private:
  std::map<int32_t, std::map<uint64_t, std::string>> spaces_;
};

TEST(MappingModel, EveryAddressAgreesWithANaiveModel) {
  const auto choices = rc::gen::container<std::vector<uint64_t>>(
      rc::gen::resize(rc::kNominalSize, rc::gen::arbitrary<uint64_t>()));
  EXPECT_TRUE(rc::check([&] {
    Replay replay;
    NaiveMachine model;
    for (const uint64_t choice : *choices) model.step(choice, replay);
    std::vector<std::string> expected;
    for (int32_t pid = 1; pid <= 3; ++pid) {
      for (uint64_t address = 0; address < kAddresses + 12; ++address) {
        replay.sample({.pid = pid, .time_ns = expected.size() * kSecondNs / 100}, address);
        expected.push_back(model.at(pid, address));
      }
      replay.feed(replay.writer.comm({pid % 3 + 1}, "alive"));
    }
    const Profile profile = replay.collector.take_batch().profile;
    std::vector<std::string> found;
    for (const Count& count : profile.counts) {
      const Frame& frame = profile.frames[profile.stacks[count.stack].frame];
      found.push_back(fmt::format("{}+{:x}", profile.images[frame.image].path, frame.offset.value));
    }
    RC_ASSERT(found == expected);
  }));
}

// Rings that are filled by hand and drained as a recorder would.
class Rings {
 public:
  Rings(size_t count, Replay& replay) : rings_(count), replay_(replay) {
    for (SortingQueue& ring : rings_) sources_.push_back(&ring);
  }
  void write(size_t ring, std::string bytes) {
    const std::string& kept =
        *records_.emplace_back(std::make_unique<std::string>(std::move(bytes)));
    rings_[ring].add({replay_.decoder.time_of(kept), kept});
  }
  void drain(uint64_t horizon_ns) {
    merge_by_time(sources_, horizon_ns,
                  [&](size_t, const TimedRecord& record) { replay_.feed(record.bytes); });
  }

 private:
  std::vector<SortingQueue> rings_;
  std::vector<RecordQueue*> sources_;
  std::vector<std::unique_ptr<std::string>> records_;
  Replay& replay_;
};

TEST(Ordering, ARecordWaitsUntilEveryRingHasBeenReadPastIt) {
  Replay replay;
  replay.exec({}, "/old");
  Rings rings(2, replay);
  rings.write(0, replay.writer.sample({.time_ns = 10}, {0x1000}));
  rings.write(0, replay.writer.sample({.time_ns = 30}, {0x1000}));
  rings.drain(15);
  EXPECT_EQ(replay.take(), (Folded{{"/old: /old+0", 1}}));
  rings.write(1, replay.writer.mmap2({.time_ns = 20}, {0x1000, 0x1000, "/new"}));
  rings.drain(kEndOfTime);
  EXPECT_EQ(replay.take(), (Folded{{"/old: /new+0", 1}}));
}

TEST(Ordering, ChildrenThatMoveAmong256RingsKeepTheirImages) {
  constexpr size_t kRings = 256;
  constexpr uint64_t kChildren = 2000;
  Replay replay;
  replay.exec({}, "/parent");
  Rings rings(kRings, replay);
  std::mt19937 random(1);
  uint64_t now_ns = 0;
  for (int32_t pid = 2; pid < 2 + int32_t{kChildren}; ++pid) {
    const auto child = [&] { return SyntheticTask{.pid = pid, .time_ns = ++now_ns}; };
    rings.write(random() % kRings, replay.writer.fork({.time_ns = ++now_ns}, pid, pid));
    rings.write(random() % kRings, replay.writer.sample(child(), {0x1001}));
    rings.write(random() % kRings, replay.writer.comm(child(), "other", true));
    rings.write(random() % kRings, replay.writer.mmap2(child(), {0x1000, 0x1000, "/other"}));
    rings.write(random() % kRings, replay.writer.sample(child(), {0x1002}));
    rings.write(random() % kRings, replay.writer.exit(child()));
    if (pid % 100 == 0) rings.drain(now_ns - random() % 50);
  }
  rings.drain(kEndOfTime);
  EXPECT_EQ(replay.take(),
            (Folded{{"/parent: /parent+1", kChildren}, {"/other: /other+2", kChildren}}));
}

TEST(Ordering, ASortingQueueKeepsTheOrderOfEqualTimes) {
  SortingQueue source;
  for (const TimedRecord& record : {TimedRecord{5, "c"}, {0, "a"}, {5, "d"}, {0, "b"}})
    source.add(record);
  std::string order;
  for (; source.front(); source.pop()) order += source.front()->bytes;
  EXPECT_EQ(order, "abcd");
}

}  // namespace
}  // namespace op::test
