#pragma once

#include <optional>
#include <vector>

#include "daemon/sources/wall/missed_sleeps.h"
#include "daemon/sources/wall/sight.h"
#include "daemon/sources/wall/task_files.h"

namespace op {

// Places every moment of one thread. Switch records give the exact times, samples the stacks of
// the running thread, and looks those of the sleeping one. It reads nothing itself.
//
// Switches and samples must come in time order. Looks and readings are newer than all of those that
// have come so far, and wait until the records have caught up.
class ThreadAccount {
 public:
  enum class Phase : uint8_t {
    unseen,  // no record has told yet
    running,
    preempted,
    asleep,  // blocked, or woken and waiting for a CPU: the records do not tell which
  };

  // `grid` must outlive it. Each sample stands for `tick_ns` on a CPU.
  ThreadAccount(const BucketGrid& grid, uint64_t tick_ns, Phase phase, uint64_t time_ns)
      : grid_(grid), tick_ns_(tick_ns), phase_(phase), since_ns_(time_ns), charged_ns_(time_ns) {}

  void switch_in(uint64_t time_ns);
  void switch_out(uint64_t time_ns, bool is_preempted);
  void add_sample(uint64_t time_ns, SharedSight sight);
  void add_look(Look look);
  // The scheduler's times tell how long before their switch records the sleeps ended.
  void add_reading(uint64_t time_ns, std::optional<SchedulerTimes> times);

  Phase phase() const { return phase_; }
  bool is_off_cpu() const { return phase_ == Phase::asleep || phase_ == Phase::unseen; }
  bool has_ended_sleeps() const { return !ended_.empty(); }  // which wait for a reading
  // Whether it has long waited for a mutex, which may have changed hands since the last look.
  bool has_stale_holder(uint64_t now_ns) const;
  // Whether anything has happened since the last take().
  bool has_news() const { return has_news_; }

  enum class Extent : uint8_t {
    settled,  // what later samples and looks would not place better
    most,     // all but what the next look or reading is about to place
    all,      // nothing more will come
  };
  // Every record up to `time_ns` must have come.
  TimeSheet take(uint64_t time_ns, Extent extent);

 private:
  struct Sleep {
    uint64_t begin_ns;
    uint64_t charged_ns;  // up to when it is on the sheet already
    uint64_t blocked_ns;  // up to when it is known to have been blocked
    uint64_t end_ns;
    Rhythm rhythm;
    SharedSight sight;
  };
  struct KeptLook {
    uint64_t begin_ns;
    uint64_t end_ns;
    SharedSight sight;
  };
  struct Reading {
    uint64_t time_ns;
    std::optional<SchedulerTimes> times;
  };
  // Time that waits for a sample to give it a stack, oldest first.
  struct Backlog {
    std::vector<std::pair<TimeSlot, uint64_t>> pieces;
    uint64_t total_ns = 0;
  };

  void catch_up(uint64_t time_ns);
  void take_reading(const Reading& reading);
  void enter(Phase phase, uint64_t time_ns);
  void accrue(uint64_t time_ns);
  void charge_newest(Backlog& backlog, uint64_t ns, const SharedSight& sight, ThreadState state);
  void charge_sleep_so_far(uint64_t time_ns);
  void end_sleep(uint64_t time_ns);
  void place_sleeps();
  void place(const Sleep& sleep, uint64_t delay_ns, uint64_t waking_ns);
  void place_backlogs(Extent extent);
  SharedSight intern(Sight sight);

  const BucketGrid& grid_;
  uint64_t tick_ns_;
  Phase phase_;
  uint64_t since_ns_;    // when the phase began
  uint64_t charged_ns_;  // up to when it has been accounted for
  bool has_news_ = true;

  Backlog running_;
  Backlog preempted_;
  SharedSight last_sample_;
  // Related threads share a timer, so a sample may come before its thread has run for a tick.
  std::vector<std::pair<SharedSight, uint64_t>> early_samples_;  // each with the time it is owed
  bool was_sampled_awake_ = false;                               // since its last sleep
  Rhythm rhythm_;                                                // that of its next sleep, so far

  std::optional<KeptLook> look_;
  SharedSight sight_;         // of the sleep under way
  uint64_t seen_ns_ = 0;      // when that was
  std::vector<Sleep> ended_;  // they wait for the next reading
  MissedSleeps missed_;
  std::vector<SharedSight> recent_sights_;

  std::optional<Reading> reading_;
  std::optional<SchedulerTimes> times_;  // at the last reading
  // What the scheduler counted, less what has a place already.
  int64_t unplaced_delay_ns_ = 0;
  int64_t unplaced_cpu_ns_ = 0;

  TimeSheet sheet_;
};

}  // namespace op
