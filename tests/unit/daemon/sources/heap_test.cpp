#include <gtest/gtest.h>

#include <cstring>
#include <map>
#include <random>

#include "daemon/sources/heap/lane_queue.h"
#include "daemon/sources/heap/live_memory.h"
#include "daemon/sources/heap/pace.h"
#include "libop/base/clock.h"

namespace op::heap {
namespace {

using BySite = std::map<SiteId, uint64_t>;

BySite sites_of(const History::Reading& reading) {
  BySite sites;
  for (const auto& [site, held] : *reading.rows) sites[site] = held.bytes;
  return sites;
}

// The truth is a copy of everything after each change.
TEST(HeapHistory, EachReadingIsATrueMomentAndNoPeakIsMissed) {
  for (unsigned seed = 1; seed <= 8; ++seed) {
    std::mt19937 random(seed);
    History history;
    BySite live;
    std::vector<BySite> moments = {{}};
    std::vector<std::pair<SiteId, uint64_t>> blocks;
    const auto allocator_of = [](SiteId site) { return static_cast<Allocator>(site % 2); };
    for (uint64_t time_ns = kSecondNs; moments.size() < 600;) {
      history.advance(time_ns +=
                      random() % (random() % 50 == 0 ? uint64_t{1} << (4 * seed) : 300'000));
      if (blocks.empty() || random() % 2 == 0) {
        const auto [site, bytes] = blocks.emplace_back(random() % 10, 1 + random() % 1000);
        history.add(site, allocator_of(site), {1, bytes});
        live[site] += bytes;
      } else {
        std::swap(blocks[random() % blocks.size()], blocks.back());
        const auto [site, bytes] = blocks.back();
        blocks.pop_back();
        history.remove(site, allocator_of(site), {1, bytes});
        if ((live[site] -= bytes) == 0) live.erase(site);
      }
      moments.push_back(live);
    }
    const std::vector<History::Reading> readings = history.readings();
    EXPECT_LE(readings.size(), 66U);
    std::vector<BySite> kept;
    for (size_t index = 0; index < readings.size(); ++index) {
      EXPECT_EQ(kept.emplace_back(sites_of(readings[index])), moments.at(readings[index].moment));
      EXPECT_TRUE(index == 0 || readings[index].time_ns > readings[index - 1].time_ns);
    }
    for (const SiteId left_out : {0, 1, 2}) {  // malloc's sites, mmap's, or none
      const auto highest = [&](const std::vector<BySite>& all) {
        uint64_t most = 0;
        for (const BySite& sites : all) {
          uint64_t total = 0;
          for (const auto& [site, bytes] : sites) total += site % 2 == left_out ? 0 : bytes;
          most = std::max(most, total);
        }
        return most;
      };
      EXPECT_EQ(highest(kept), highest(moments)) << "seed " << seed;
    }
  }
}

TEST(HeapMappings, LoseExactlyThePagesThatAreUnmapped) {
  std::mt19937 random(1);
  History history;
  LiveMemory memory(history);
  std::map<uint64_t, SiteId> pages;
  for (SiteId step = 0; step < 500; ++step) {
    const uint64_t start = random() % 60;
    const uint64_t size = 1 + random() % 12;
    const unsigned action = random() % 3;
    if (action == 0) {
      memory.add(Allocator::mmap, start, {.site = step, .bytes = size});
      for (uint64_t page = start; page < start + size; ++page) pages[page] = step;
    } else {
      memory.remove_for_now(Allocator::mmap, start, size, 1);
      if (action == 1) memory.undo(1);
      if (action == 2) pages.erase(pages.lower_bound(start), pages.lower_bound(start + size));
    }
    BySite expected;
    for (const auto& [page, site] : pages) ++expected[site];
    BySite found;
    memory.for_each([&](Allocator, const Piece& piece) { found[piece.site] += piece.bytes; });
    ASSERT_EQ(found, expected) << "step " << step;
    ASSERT_EQ(history.live_bytes(Allocator::mmap), pages.size());
  }
}

TEST(HeapPace, FollowsWhatTheProgramCanAfford) {
  Pace::Clocks now;
  Pace pace([&] { return now; });
  // Gives the samples of the last of those seconds.
  const auto allocate = [&](uint64_t bytes_per_second, int seconds) {
    uint64_t samples = 0;
    for (int second = 0; second < seconds; ++second) {
      samples = 0;
      for (int tick = 0; tick < 100; ++tick) {
        now.cpu_ns += 10 * kMillisecondNs;
        now.elapsed_ns += 30 * kMillisecondNs;  // on a busy machine
        for (uint64_t bytes = 0; bytes < bytes_per_second / 100; bytes += pace.interval()) {
          pace.note_sample(pace.interval(), {.frames = 10});
          ++samples;
        }
        if (tick % 10 == 0) pace.review(0);
      }
    }
    return samples;
  };
  allocate(3 << 20, 1);
  EXPECT_EQ(pace.interval(), 1024U);
  const uint64_t samples = allocate(uint64_t{1} << 30, 3);
  EXPECT_GT(samples, 2500U);
  EXPECT_LT(samples, 6000U);
  allocate(1 << 20, 15);
  EXPECT_EQ(pace.interval(), 1024U);
  pace.review(uint64_t{4} << 30);
  EXPECT_EQ(pace.interval(), 1U << 20);
}

TEST(HeapLane, ARecordFromTheFutureIsReadAtTheNextLook) {
  const auto lane = std::make_unique<Lane>();
  const RecordHead head{.bytes = sizeof(head), .time_ns = 9000};
  std::memcpy(lane->data.data(), &head, sizeof(head));
  lane->head = sizeof(head);
  LaneQueue queue(*lane, [] {});
  for (const uint64_t now_ns : {100, 200}) {
    queue.refresh([&] { return LaneQueue::Times{.now_ns = now_ns}; });
    EXPECT_EQ(queue.front().value_or(TimedRecord()).time_ns, 100U);
  }
}

}  // namespace
}  // namespace op::heap
