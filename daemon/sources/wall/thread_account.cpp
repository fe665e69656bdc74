#include "daemon/sources/wall/thread_account.h"

#include "libop/base/clock.h"

namespace op {
namespace {

// The height to which the tallest must be cut for that much to come off.
uint64_t level_after_cutting(std::vector<uint64_t> heights, uint64_t amount) {
  std::ranges::sort(heights, std::greater());
  uint64_t level = 0;
  uint64_t sum = 0;
  for (size_t count = 1; count <= heights.size(); ++count) {
    sum += heights[count - 1];
    level = (sum - std::min(sum, amount)) / count;
    if (count == heights.size() || level >= heights[count]) break;
  }
  return level;
}

}  // namespace

// A thread that has two copies of the events, having started while we attached, has each record
// twice. The second changes nothing.
void ThreadAccount::switch_in(uint64_t time_ns) {
  catch_up(time_ns);
  if (phase_ == Phase::running) return;
  if (phase_ == Phase::preempted) {
    accrue(time_ns);
    unplaced_delay_ns_ -= static_cast<int64_t>(time_ns - std::min(time_ns, since_ns_));
  } else {
    end_sleep(time_ns);
  }
  enter(Phase::running, time_ns);
}

void ThreadAccount::switch_out(uint64_t time_ns, bool is_preempted) {
  catch_up(time_ns);
  if (phase_ == Phase::unseen) phase_ = Phase::running;
  if (phase_ != Phase::running) return;
  accrue(time_ns);
  if (!is_preempted && was_sampled_awake_) {
    charge_newest(preempted_, preempted_.total_ns, last_sample_, ThreadState::runnable);
  }
  enter(is_preempted ? Phase::preempted : Phase::asleep, time_ns);
}

void ThreadAccount::add_sample(uint64_t time_ns, SharedSight sight) {
  if (phase_ == Phase::unseen) phase_ = Phase::running;
  switch_in(time_ns);
  accrue(time_ns);
  has_news_ = was_sampled_awake_ = true;
  last_sample_ = std::move(sight);
  constexpr size_t kMostEarlySamples = 256;
  if (running_.total_ns < tick_ns_ && early_samples_.size() < kMostEarlySamples) {
    early_samples_.emplace_back(last_sample_, tick_ns_ - running_.total_ns);
  }
  charge_newest(running_, tick_ns_, last_sample_, ThreadState::running);
  charge_newest(preempted_, preempted_.total_ns, last_sample_, ThreadState::runnable);
}

void ThreadAccount::add_look(Look look) {
  look_ = {look.begin_ns, look.end_ns, intern(std::move(look.sight))};
  has_news_ = true;
}

void ThreadAccount::add_reading(uint64_t time_ns, std::optional<SchedulerTimes> times) {
  reading_ = {time_ns, times};
  has_news_ = true;
}

bool ThreadAccount::has_stale_holder(uint64_t now_ns) const {
  return sight_ && sight_->holder != 0 && !look_ && now_ns - since_ns_ > 2 * (seen_ns_ - since_ns_);
}

// Takes in the look and the reading, if they are older than a record at this time.
void ThreadAccount::catch_up(uint64_t time_ns) {
  if (look_ && look_->begin_ns <= time_ns) {
    if (look_->end_ns <= time_ns && is_off_cpu()) {
      if (sight_ != look_->sight) charge_sleep_so_far(seen_ns_ + (look_->begin_ns - seen_ns_) / 2);
      phase_ = Phase::asleep;
      sight_ = std::move(look_->sight);
      seen_ns_ = look_->begin_ns;
    }
    look_.reset();
  }
  if (reading_ && reading_->time_ns <= time_ns) {
    take_reading(*reading_);
    reading_.reset();
  }
}

void ThreadAccount::take_reading(const Reading& reading) {
  if (phase_ == Phase::running) accrue(reading.time_ns);
  if (reading.times && times_) {
    unplaced_delay_ns_ += static_cast<int64_t>(reading.times->delay_ns - times_->delay_ns);
    unplaced_cpu_ns_ += static_cast<int64_t>(reading.times->cpu_ns - times_->cpu_ns);
  } else {
    unplaced_delay_ns_ = 0;
    // The scheduler may not have counted the present run yet.
    unplaced_cpu_ns_ =
        phase_ == Phase::running ? -static_cast<int64_t>(charged_ns_ - since_ns_) : 0;
  }
  times_ = reading.times;
  place_sleeps();
  // Moving a waiting thread to another CPU enters the first part of its wait early.
  if (phase_ == Phase::running) unplaced_delay_ns_ = std::min<int64_t>(unplaced_delay_ns_, 0);
  // The two accounts differ a little at each switch, which must not add up for ever.
  constexpr int64_t kMostOwedNs = 5 * kMillisecondNs;
  unplaced_delay_ns_ = std::max(unplaced_delay_ns_, -kMostOwedNs);
  unplaced_cpu_ns_ = std::clamp(unplaced_cpu_ns_, -kMostOwedNs, kMostOwedNs);
}

void ThreadAccount::enter(Phase phase, uint64_t time_ns) {
  phase_ = phase;
  since_ns_ = charged_ns_ = std::max(charged_ns_, time_ns);
  has_news_ = true;
}

// For a thread that is running or preempted.
void ThreadAccount::accrue(uint64_t time_ns) {
  const bool is_running = phase_ == Phase::running;
  Backlog& backlog = is_running ? running_ : preempted_;
  grid_.cut(charged_ns_, time_ns, [&](TimeSlot slot, uint64_t ns) {
    if (backlog.pieces.empty() || backlog.pieces.back().first != slot) {
      backlog.pieces.emplace_back(slot, 0);
    }
    backlog.pieces.back().second += ns;
    backlog.total_ns += ns;
    if (!is_running) return;
    rhythm_.last_run_ns += ns;
    unplaced_cpu_ns_ -= static_cast<int64_t>(ns);
  });
  charged_ns_ = std::max(charged_ns_, time_ns);
}

void ThreadAccount::charge_newest(Backlog& backlog, uint64_t ns, const SharedSight& sight,
                                  ThreadState state) {
  while (ns != 0 && !backlog.pieces.empty()) {
    auto& [slot, piece_ns] = backlog.pieces.back();
    const uint64_t taken_ns = std::min(ns, piece_ns);
    sheet_[{sight, state, slot}] += taken_ns;
    ns -= taken_ns;
    backlog.total_ns -= taken_ns;
    piece_ns -= taken_ns;
    if (piece_ns == 0) backlog.pieces.pop_back();
  }
}

void ThreadAccount::charge_sleep_so_far(uint64_t time_ns) {
  if (!sight_) return;
  grid_.cut(charged_ns_, time_ns, [&](TimeSlot slot, uint64_t ns) {
    sheet_[{sight_, ThreadState::blocked, slot}] += ns;
  });
  charged_ns_ = std::max(charged_ns_, time_ns);
}

void ThreadAccount::end_sleep(uint64_t time_ns) {
  constexpr size_t kMostWaitingSleeps = 1 << 14;
  if (ended_.size() == kMostWaitingSleeps) place_sleeps();
  const uint64_t end_ns = std::max(time_ns, charged_ns_);
  ended_.push_back({since_ns_, charged_ns_, std::clamp(seen_ns_, charged_ns_, end_ns), end_ns,
                    rhythm_, std::exchange(sight_, nullptr)});
  rhythm_ = {.earlier_run_ns = rhythm_.last_run_ns};
  was_sampled_awake_ = false;
}

// Each sleep ended with a wait for a CPU, of which only the sum is known. Such waits are what make
// some sleeps far longer than the rest, so the longest are cut down to one level.
//
// A thread that gets a CPU at once is charged CPU time from the moment that it is woken. Its switch
// record comes only when that CPU has left its idle state, or the waker the kernel. This takes much
// the same time after each sleep, and in a virtual machine can be a tenth of a brief one.
void ThreadAccount::place_sleeps() {
  if (ended_.empty()) return;
  constexpr uint64_t kLongestWakingNs = kMillisecondNs / 10;
  const uint64_t delay_ns = std::max<int64_t>(unplaced_delay_ns_, 0);
  const uint64_t cpu_ns = std::max<int64_t>(unplaced_cpu_ns_, 0);
  const uint64_t usual_waking_ns = std::min(cpu_ns / ended_.size(), kLongestWakingNs);
  const auto room_in = [](const Sleep& sleep) { return sleep.end_ns - sleep.blocked_ns; };
  std::vector<uint64_t> rooms(ended_.size());
  std::ranges::transform(ended_, rooms.begin(), room_in);
  const uint64_t level_ns = level_after_cutting(std::move(rooms), delay_ns);
  for (const Sleep& sleep : ended_) {
    const uint64_t left_ns = std::min(room_in(sleep), level_ns);
    const uint64_t waited_ns = room_in(sleep) - left_ns;
    const uint64_t waking_ns = std::min(left_ns, usual_waking_ns);
    place(sleep, waited_ns, waking_ns);
    unplaced_delay_ns_ -= static_cast<int64_t>(waited_ns);
    unplaced_cpu_ns_ -= static_cast<int64_t>(waking_ns);
  }
  ended_.clear();
}

void ThreadAccount::place(const Sleep& sleep, uint64_t delay_ns, uint64_t waking_ns) {
  // The time of waking varies from one reading to the next, and would only blur the shapes.
  const SleepShape shape = SleepShape::of(sleep.end_ns - delay_ns - sleep.begin_ns, sleep.rhythm);
  if (sleep.sight) missed_.note_seen(shape, sleep.sight);
  const auto charge = [&](ThreadState state, uint64_t begin_ns, uint64_t end_ns) {
    grid_.cut(begin_ns, end_ns, [&](TimeSlot slot, uint64_t ns) {
      if (!sleep.sight) return missed_.add(shape, state, slot, ns);
      sheet_[{sleep.sight, state, slot}] += ns;
    });
  };
  const uint64_t chosen_ns = sleep.end_ns - waking_ns;
  const uint64_t woken_ns = chosen_ns - delay_ns;
  charge(ThreadState::blocked, sleep.charged_ns, woken_ns);
  charge(ThreadState::runnable, woken_ns, chosen_ns);
  charge(ThreadState::running, chosen_ns, sleep.end_ns);
}

// Each CPU's timer is part of the way to its next sample, which leaves a few ticks in the backlog.
// Any more than that was passed over, as the kernel is for an ordinary user.
void ThreadAccount::place_backlogs(Extent extent) {
  while (!early_samples_.empty() && running_.total_ns != 0) {
    auto& [sight, owed_ns] = early_samples_.back();
    const uint64_t paid_ns = std::min(owed_ns, running_.total_ns);
    charge_newest(running_, paid_ns, sight, ThreadState::running);
    owed_ns -= paid_ns;
    if (owed_ns == 0) early_samples_.pop_back();
  }
  const uint64_t usual_ns = 4 * tick_ns_;
  const bool was_passed_over = running_.total_ns > usual_ns;
  if (was_passed_over) {
    std::ranges::reverse(running_.pieces);
    charge_newest(running_, running_.total_ns - usual_ns, nullptr, ThreadState::running);
    std::ranges::reverse(running_.pieces);
  }
  if (extent == Extent::settled) return;
  const SharedSight likeliest = was_passed_over ? nullptr : last_sample_;
  charge_newest(running_, std::min(running_.total_ns, tick_ns_), likeliest, ThreadState::running);
  charge_newest(running_, running_.total_ns, nullptr, ThreadState::running);
  charge_newest(preempted_, preempted_.total_ns, last_sample_, ThreadState::runnable);
}

TimeSheet ThreadAccount::take(uint64_t time_ns, Extent extent) {
  catch_up(time_ns);
  if (!is_off_cpu()) {
    accrue(time_ns);
  } else if (extent != Extent::settled && sight_) {
    charge_sleep_so_far(time_ns);
  } else if (extent == Extent::all && phase_ == Phase::asleep) {
    end_sleep(time_ns);
  }
  if (extent == Extent::all) place_sleeps();
  missed_.share_out(sheet_, extent != Extent::settled);
  place_backlogs(extent);
  has_news_ = look_ || reading_;
  return std::exchange(sheet_, {});
}

// Equal sights share their rows.
SharedSight ThreadAccount::intern(Sight sight) {
  constexpr size_t kMostRecentSights = 32;
  const auto known = std::ranges::find_if(
      recent_sights_, [&](const SharedSight& recent) { return *recent == sight; });
  if (known != recent_sights_.end()) {
    std::rotate(known, known + 1, recent_sights_.end());
    return recent_sights_.back();
  }
  if (recent_sights_.size() == kMostRecentSights) recent_sights_.erase(recent_sights_.begin());
  return recent_sights_.emplace_back(std::make_shared<Sight>(std::move(sight)));
}

}  // namespace op
