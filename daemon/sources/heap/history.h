#pragma once

#include <array>
#include <cstdint>
#include <memory>
#include <vector>

namespace op::heap {

// One thread's use of one allocator from one stack.
using SiteId = uint32_t;

enum class Allocator : uint8_t { malloc, mmap };

// Sampled blocks, and the bytes that they stand for.
struct Held {
  uint64_t samples = 0;
  uint64_t bytes = 0;

  Held& operator+=(Held other) {
    samples += other.samples;
    bytes += other.bytes;
    return *this;
  }
};

// What was live over time, in a bounded number of readings. Time is cut into equal stretches, and
// each keeps its highest moment; when there are too many, neighbours merge. So the peak is never
// missed. The peaks of malloc's and of mmap's memory alone are kept as well.
class History {
 public:
  using Rows = std::vector<std::pair<SiteId, Held>>;
  struct Reading {
    uint64_t time_ns = 0;
    uint64_t bytes = 0;
    uint64_t moment = 0;  // the number of changes before it
    std::shared_ptr<const Rows> rows;
  };

  // Times that go back are taken for the latest so far.
  void advance(uint64_t time_ns);
  void add(SiteId site, Allocator allocator, Held amount);
  void remove(SiteId site, Allocator allocator, Held amount);

  uint64_t live_bytes(Allocator allocator) const { return highs_[index_of(allocator)].live; }
  // In time order, each in a millisecond of its own.
  std::vector<Reading> readings() const;
  // Whether it is live, or a later reading may still have it. Those of readings() aside.
  bool needs(SiteId site) const { return site < levels_.size() && levels_[site].is_listed; }

 private:
  // The highest moment of a total. A site notes what it held then when it first changes afterwards,
  // so a new high costs nothing, however many sites there are.
  struct High {
    uint64_t live = 0;
    uint64_t bytes = 0;
    uint64_t time_ns = 0;
    uint64_t moment = 0;
    uint64_t serial = 1;
  };
  static constexpr size_t kOfStretch = 2;  // after the allocators'
  static constexpr size_t index_of(Allocator allocator) { return static_cast<size_t>(allocator); }

  struct Level {
    Held live;
    std::array<Held, 3> at_high;
    std::array<uint64_t, 3> serials{};  // of the highs that those belong to
    bool is_listed = false;
  };

  Level& about_to_change(SiteId site);
  void mark(High& high, uint64_t time_ns) const;
  Held at_high(const Level& level, size_t high) const;
  Reading read(size_t high) const;
  void close_stretch();

  std::vector<Level> levels_;   // by site
  std::vector<SiteId> listed_;  // those that hold something now, or did at one of the highs
  std::array<High, 3> highs_;
  std::vector<Reading> closed_;  // by stretch
  uint64_t moment_ = 0;
  uint64_t now_ns_ = 0;
  uint64_t stretch_ns_ = 1'000'000;
  uint64_t stretch_end_ns_ = 0;  // 0 until the first change
};

}  // namespace op::heap
