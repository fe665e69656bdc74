#pragma once

#include <absl/container/flat_hash_map.h>

#include <set>
#include <span>

#include "libpp/fleet/push/holdings.h"
#include "libpp/fleet/push/snapshot.h"

namespace op::fleet {

// Some stretches of a session, read whole.
struct Batch {
  // The counts of a sum have the bucket of their stretch, and no two counts have the same key.
  Profile profile;
  std::vector<Stretch> stretches;          // with what was really read
  std::vector<uint64_t> last_ns;           // by stretch: when its last bucket ended
  std::vector<std::vector<Count>> counts;  // by stretch; the profile has none
};

// Reads a growing session by stretches of time. It decodes a group once to learn what it holds.
class SessionScan {
 public:
  // `snapshot` must outlive it.
  explicit SessionScan(Snapshot& snapshot) : snapshot_(snapshot) {}

  // Moves on to the latest flush. The snapshot must then stay as it is until the last read().
  Holdings survey();
  const Manifest& manifest() const { return manifest_; }
  // The names of files that could not be read whole.
  const std::set<std::string>& damaged() const { return damaged_; }

  Batch read(std::span<const Stretch> stretches);

 private:
  struct Contents {
    std::vector<Stretch> stretches;
    bool is_sound = true;
  };
  template <typename Visit>
  void for_each_group(const Visit& visit) const;
  void prepare(Profile& chunk) const;

  Snapshot& snapshot_;
  Manifest manifest_;
  absl::flat_hash_map<uint64_t, Contents> contents_;  // by the hash of a group
  std::vector<uint64_t> hashes_;                      // of the groups, in the manifest's order
  std::set<std::string> damaged_;
};

}  // namespace op::fleet
