#pragma once

#include <absl/container/flat_hash_map.h>

#include <vector>

#include "libpp/live/live_names.h"
#include "libpp/report/amounts.h"

namespace op {

// What some samples add up to. It keeps no stacks, so it grows with the code that ran and not with
// time.
struct LiveTally {
  enum class Kind : uint8_t {
    self,     // taken in the routine, at the offset `to`
    through,  // under its call at that offset, where it is innermost on their stack
    call,     // under its call to the routine `to`, however often that recurs
  };
  struct Key {
    MetricId metric = 0;
    uint32_t task = 0;
    uint32_t routine = 0;
    Kind kind = Kind::self;
    uint64_t to = 0;

    bool operator==(const Key&) const = default;
    template <typename Hash>
    friend Hash AbslHashValue(Hash hash, const Key& key) {
      const uint64_t small = key.metric << 2 | static_cast<uint8_t>(key.kind);
      return Hash::combine(std::move(hash), uint64_t{key.routine} << 32 | key.task,
                           small << 48 ^ key.to);
    }
  };

  absl::flat_hash_map<Key, Amount> amounts;
};

// Turns the stacks of one chunk into what they add to a tally.
class StackCharger {
 public:
  StackCharger(const LiveNames& names, LiveNames::Chunk& numbers, const Profile& chunk)
      : names_(names), numbers_(numbers), chunk_(chunk) {}

  // Their metric and task are still to be filled in. Valid until the next call.
  const std::vector<LiveTally::Key>& keys_of(StackId stack);

 private:
  // Whether the routine was on this stack already.
  bool meet(uint32_t routine);

  const LiveNames& names_;
  LiveNames::Chunk& numbers_;
  const Profile& chunk_;
  std::vector<LiveTally::Key> keys_;
  std::vector<uint32_t> last_walk_;  // by routine
  uint32_t walk_ = 0;
};

// A tally of a whole session. To stay within its size it adds up the lightest threads of each
// process, and then the lightest processes of each program. Functions keep their exact amounts.
class BoundedTally {
 public:
  explicit BoundedTally(size_t most_entries) : most_entries_(most_entries) {}

  const LiveTally& tally() const { return tally_; }
  // The task under which this one is counted.
  uint32_t stand_in(const LiveNames& names, uint32_t task) const;
  void add(const LiveTally::Key& key, Amount amount) { tally_.amounts[key] += amount; }
  void stay_within_limit(const LiveNames& names);

 private:
  void fold_lightest(const LiveNames& names, bool whole_processes);

  size_t most_entries_;
  LiveTally tally_;
  // By task. Once folded it stays so, or its row would show a part as if it were the whole.
  std::vector<bool> folded_;
};

}  // namespace op
