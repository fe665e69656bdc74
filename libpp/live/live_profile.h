#pragma once

#include <map>
#include <memory>
#include <optional>
#include <vector>

#include "libop/base/clock.h"
#include "libop/session/reading/session_follower.h"
#include "libpp/live/live_tally.h"

namespace op {

struct LiveSettings {
  Path session;  // SESSION_DIR/samples/NAME
  uint64_t window_s = 5;
  SearchPaths paths;
  Demangling demangling = Demangling::brief;
  size_t most_entries = 400'000;  // in the tally of everything
};

// The last few seconds of a session that grows, or all of it.
class LiveProfile {
 public:
  explicit LiveProfile(LiveSettings settings);

  // Reads what the recorder has added, and says whether there was any. Throws if the manifest is
  // damaged or may not be read.
  bool update();

  // All of the session is read only when it is first asked for.
  void show_everything(bool everything);
  bool shows_everything() const { return shows_everything_; }
  void freeze(bool frozen);
  bool is_frozen() const { return is_frozen_; }
  // Leaves out what was sampled before.
  void reset(uint64_t now_ns);

  bool has_session() const { return follower_.has_session(); }
  const Path& directory() const { return follower_.directory(); }
  const SessionInfo& info() const { return follower_.info(); }
  const std::string& damaged_file() const { return follower_.damaged_file(); }
  bool has_stacks() const;
  bool has_ended() const { return !info().runs.empty() && info().runs.back().finished; }

  // It changes when the numbers in names() lose their meaning.
  uint32_t generation() const { return generation_; }
  LiveNames& names() const { return *names_; }

  Interval period() const;  // what is shown
  // Whether a count of the session is among it. Of a level, only the latest reading is shown.
  bool shows(const Count& count) const;
  // Calls `visit(key, amount)` for all that is shown of a metric. Keys may repeat.
  template <typename Visit>
  void for_each(MetricId metric, const Visit& visit) const {
    for (const LiveTally* tally : tallies_of(metric)) {
      for (const auto& [key, amount] : tally->amounts) {
        if (key.metric == metric) visit(key, amount);
      }
    }
  }

 private:
  struct Reading {
    uint64_t time_ns = 0;
    LiveTally tally;
  };

  std::vector<const LiveTally*> tallies_of(MetricId metric) const;
  uint64_t first_second() const;
  bool is_within_bounds(const Count& count) const;
  void start_afresh();
  void reload();
  void add(Profile& chunk);
  LiveTally* recent_tally(MetricId metric, uint64_t time);

  LiveSettings settings_;
  SessionFollower follower_;
  uint64_t session_id_ = 0;
  uint32_t generation_ = 0;
  std::unique_ptr<LiveNames> names_;
  size_t most_names_ = 0;

  bool shows_everything_ = false;
  bool is_frozen_ = false;
  bool must_reload_ = false;
  uint64_t since_ns_ = 0;
  uint64_t end_ns_ = 0;
  std::map<uint64_t, LiveTally> seconds_;
  std::map<MetricId, Reading> levels_;
  std::optional<BoundedTally> everything_;
};

}  // namespace op
