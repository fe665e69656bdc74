#include "daemon/sources/wall/wall_clock.h"

#include <absl/container/node_hash_map.h>

#include <deque>
#include <random>
#include <set>

#include "daemon/sources/perf_events.h"
#include "daemon/sources/threads.h"
#include "daemon/sources/wall/look_timer.h"
#include "daemon/sources/wall/onlooker.h"
#include "daemon/sources/wall/thread_account.h"
#include "libop/perf/tasks.h"
#include "libop/session/metrics/waiting.h"

namespace op {
namespace {

// What a tick may cost. A look takes some tens of microseconds.
constexpr size_t kLooksPerTick = 2;
constexpr size_t kSavedLooksPerTick = 16;
constexpr size_t kMostSavedLooks = 4096;
constexpr size_t kFirstLooksPerTick = 128;
constexpr size_t kReadingsPerTick = 4;
constexpr size_t kMostOpenThreads = 32;

}  // namespace

struct WatchedThread {
  Sleeper sleeper;
  std::optional<ThreadAccount> account;  // none while sampling is off
  int32_t parent_tid = 0;
  int32_t holder = 0;  // of the mutex that it waited for at its last look
  uint32_t ended_children = 0;
  UniqueFd pin;
  uint32_t recent_reads = 0;
  bool wants_look = false;
  bool is_listed_for_look = false;
  bool is_listed_for_reading = false;
};

class WallClock::State {
 public:
  State(const SourceContext& context, const Settings& settings)
      : context_(context),
        settings_(settings),
        grid_{context.settings.bucket_ns, static_cast<uint64_t>(context.clock.epoch_offset_ns())},
        onlooker_({settings.machine, settings.wants_kernel, context.settings.image_filter,
                   context.interpreters},
                  context.clock),
        timer_(settings.tick_ns),
        is_asked_on_(context.settings.starts_sampling()),
        is_on_(is_asked_on_),
        opened_ns_(context.clock.now_ns()) {
    if (is_on_) timer_.restart(true);
  }

 private:
  friend class WallClock;
  // A time for which there are no accounts, since records are missing.
  struct Gap {
    uint64_t begin_ns = 0;
    uint64_t end_ns = 0;
    uint64_t records = 0;  // that came all the same
  };

  WatchedThread* find(int32_t tid) {
    const auto found = threads_.find(tid);
    return found != threads_.end() && found->second.account ? &found->second : nullptr;
  }
  void advance(uint64_t time_ns, Collector& collector);
  void end_gap(uint64_t time_ns, Collector& collector);
  void open_accounts(uint64_t time_ns);
  void close_accounts(uint64_t time_ns, Collector& collector);
  WatchedThread* add(int32_t pid, int32_t tid, ThreadAccount::Phase phase, uint64_t time_ns);
  void remove(int32_t tid, uint64_t time_ns, Collector& collector);
  void note_ended_child(int32_t parent_tid);
  void follow_exec(const NameRecord& exec, uint64_t time_ns, Collector& collector);

  void tick(Collector& collector);
  void list_for_look(WatchedThread& thread);
  void look_at(WatchedThread& thread, Collector& collector);
  void confirm_cycle(const WatchedThread& first, Collector& collector);
  void read_times(WatchedThread& thread);
  void note_read(WatchedThread& thread);
  void charge(WatchedThread& thread, uint64_t time_ns, ThreadAccount::Extent extent,
              Collector& collector);

  const SourceContext context_;
  const Settings settings_;
  const int32_t own_pid_ = getpid();
  BucketGrid grid_;
  Onlooker onlooker_;
  LookTimer timer_;
  const KeptStack unsampled_{{{std::make_shared<Binary>(marker_image(ImageKind::unsampled))}}};
  const Label running_{dimension::kState, thread_state::kRunning};
  const Label runnable_{dimension::kState, thread_state::kRunnable};

  bool is_asked_on_;
  bool is_on_;                       // at the time of the records under way
  std::deque<uint64_t> toggles_ns_;  // when sampling went on or off, since then
  uint64_t horizon_ns_ = 0;
  uint64_t opened_ns_;
  std::optional<Gap> gap_;
  bool has_switched_ = false;
  bool is_prompt_ = false;

  absl::node_hash_map<int32_t, WatchedThread> threads_;
  std::vector<int32_t> unseen_;    // their first look is owed
  std::vector<int32_t> sleepers_;  // to choose from
  std::deque<int32_t> woken_;      // their scheduler's times are to be read
  size_t saved_looks_ = kMostSavedLooks;
  size_t open_threads_ = 0;
  std::minstd_rand random_;
};

void WallClock::State::advance(uint64_t time_ns, Collector& collector) {
  for (; !toggles_ns_.empty() && toggles_ns_.front() <= time_ns; toggles_ns_.pop_front()) {
    const uint64_t toggle_ns = toggles_ns_.front();
    if (gap_) end_gap(std::min(gap_->end_ns, toggle_ns), collector);
    is_on_ = !is_on_;
    if (is_on_) open_accounts(toggle_ns);
    if (!is_on_) close_accounts(toggle_ns, collector);
  }
  if (gap_ && gap_->end_ns <= time_ns) end_gap(gap_->end_ns, collector);
}

void WallClock::State::end_gap(uint64_t time_ns, Collector& collector) {
  const Gap gap = std::exchange(gap_, std::nullopt).value_or(Gap());
  collector.lose(loss::kTooManySwitches, gap.records);
  collector.ledger().incidents[incident::kSwitchesLostUs] +=
      (time_ns - std::min(time_ns, gap.begin_ns)) / 1000;
  open_accounts(time_ns);
}

void WallClock::State::open_accounts(uint64_t time_ns) {
  std::set<int32_t> processes(context_.settings.pids.begin(), context_.settings.pids.end());
  for (const auto& [tid, thread] : threads_) processes.insert(thread.sleeper.files.pid());
  if (context_.settings.scope == Scope::system) {
    for (const pid_t pid : list_processes()) processes.insert(pid);
  }
  opened_ns_ = time_ns;
  threads_.clear();
  unseen_.clear();
  open_threads_ = 0;
  for (const int32_t pid : processes) {
    for (const pid_t tid : list_threads(pid)) {
      if (add(pid, tid, ThreadAccount::Phase::unseen, time_ns) != nullptr) unseen_.push_back(tid);
    }
  }
}

void WallClock::State::close_accounts(uint64_t time_ns, Collector& collector) {
  for (auto& [tid, thread] : threads_) {
    if (thread.account) charge(thread, time_ns, ThreadAccount::Extent::all, collector);
    thread.account.reset();
  }
}

// The recorder cannot watch itself sleep.
WatchedThread* WallClock::State::add(int32_t pid, int32_t tid, ThreadAccount::Phase phase,
                                     uint64_t time_ns) {
  if (pid <= 0 || tid <= 0 || pid == own_pid_) return nullptr;
  WatchedThread& thread = threads_.try_emplace(tid, WatchedThread{{{pid, tid}}}).first->second;
  if (is_on_ && !gap_) thread.account.emplace(grid_, settings_.tick_ns, phase, time_ns);
  return &thread;
}

void WallClock::State::remove(int32_t tid, uint64_t time_ns, Collector& collector) {
  const auto found = threads_.find(tid);
  if (found == threads_.end()) return;
  WatchedThread& thread = found->second;
  if (thread.account) {
    // One that was never heard of has been running, or was only just started.
    if (thread.account->phase() == ThreadAccount::Phase::unseen)
      thread.account->switch_out(time_ns, true);
    charge(thread, time_ns, ThreadAccount::Extent::all, collector);
  }
  if (thread.sleeper.files.is_kept_open()) --open_threads_;
  const int32_t parent_tid = thread.parent_tid;
  threads_.erase(found);
  note_ended_child(parent_tid);
}

// Switching to a child, the kernel hands it the parent's timer, and the period that was begun ends
// with the child. A parent of many brief ones would never be sampled.
void WallClock::State::note_ended_child(int32_t parent_tid) {
  constexpr uint32_t kManyChildren = 4;
  const auto found = threads_.find(parent_tid);
  if (found == threads_.end() || ++found->second.ended_children != kManyChildren) return;
  found->second.pin = pin_events_of(parent_tid);
}

void WallClock::State::follow_exec(const NameRecord& exec, uint64_t time_ns, Collector& collector) {
  onlooker_.forget(exec.pid);
  if (WatchedThread* thread = find(exec.tid))
    return charge(*thread, time_ns, ThreadAccount::Extent::most, collector);
  // Any other thread that execs takes the first one's number, and no record ends its own.
  std::vector<int32_t> others;
  for (const auto& [tid, thread] : threads_) {
    if (thread.sleeper.files.pid() == exec.pid) others.push_back(tid);
  }
  for (const int32_t tid : others) remove(tid, time_ns, collector);
  WatchedThread* thread = add(exec.pid, exec.tid, ThreadAccount::Phase::running, time_ns);
  if (thread != nullptr && thread->account) read_times(*thread);
}

void WallClock::State::list_for_look(WatchedThread& thread) {
  thread.wants_look = true;
  if (!std::exchange(thread.is_listed_for_look, true)) {
    sleepers_.push_back(thread.sleeper.files.tid());
  }
}

void WallClock::State::note_read(WatchedThread& thread) {
  constexpr uint32_t kBusyReads = 4;
  TaskFiles& files = thread.sleeper.files;
  if (++thread.recent_reads < kBusyReads || files.is_kept_open()) return;
  if (open_threads_ == kMostOpenThreads) return;
  ++open_threads_;
  files.keep_open(true);
}

void WallClock::State::look_at(WatchedThread& thread, Collector& collector) {
  thread.wants_look = false;
  note_read(thread);
  std::optional<Look> look = onlooker_.look(thread.sleeper, horizon_ns_, collector);
  thread.holder = look ? look->sight.holder : 0;
  if (look) thread.account->add_look(std::move(*look));
}

// A mutex may change hands while a thread waits for it, so older looks could show a deadlock that
// never was. New ones cannot, since a holder that sleeps lets go of nothing.
void WallClock::State::confirm_cycle(const WatchedThread& first, Collector& collector) {
  constexpr size_t kLongestCycle = 64;
  std::vector<WatchedThread*> others;
  for (WatchedThread* next = find(first.holder); next != &first; next = find(next->holder)) {
    if (next == nullptr || others.size() == kLongestCycle) return;
    others.push_back(next);
  }
  for (WatchedThread* other : others) look_at(*other, collector);
}

void WallClock::State::read_times(WatchedThread& thread) {
  note_read(thread);
  const std::optional<SchedulerTimes> times = onlooker_.read_times(thread.sleeper);
  thread.account->add_reading(context_.clock.now_ns(), times);
}

// Each sleeper that has had no look is as likely to be chosen as any other, so a long sleep is all
// but sure of one.
void WallClock::State::tick(Collector& collector) {
  saved_looks_ = std::min(saved_looks_ + kLooksPerTick, kMostSavedLooks + threads_.size());
  for (size_t looks = 0; looks < kSavedLooksPerTick && saved_looks_ != 0 && !sleepers_.empty();) {
    std::swap(sleepers_[random_() % sleepers_.size()], sleepers_.back());
    WatchedThread* thread = find(sleepers_.back());
    sleepers_.pop_back();
    if (thread == nullptr) continue;
    thread->is_listed_for_look = false;
    if (!thread->wants_look) continue;
    look_at(*thread, collector);
    confirm_cycle(*thread, collector);
    ++looks;
    --saved_looks_;
  }
  for (size_t looks = 0; looks < kFirstLooksPerTick && !unseen_.empty(); ++looks) {
    WatchedThread* thread = find(unseen_.back());
    unseen_.pop_back();
    if (thread == nullptr) continue;
    if (thread->account->phase() == ThreadAccount::Phase::unseen) look_at(*thread, collector);
    read_times(*thread);
  }
  for (size_t reads = 0; reads < kReadingsPerTick && !woken_.empty(); ++reads) {
    WatchedThread* thread = find(woken_.front());
    woken_.pop_front();
    if (thread == nullptr) continue;
    thread->is_listed_for_reading = false;
    read_times(*thread);
  }
}

void WallClock::State::charge(WatchedThread& thread, uint64_t time_ns, ThreadAccount::Extent extent,
                              Collector& collector) {
  const TimeSheet sheet = thread.account->take(time_ns, extent);
  if (sheet.empty()) return;
  const TaskFiles& files = thread.sleeper.files;
  const KeptTask task = collector.keep(files.pid(), files.tid());
  for (const auto& [row, ns] : sheet) {
    if (ns == 0) continue;
    Sample sample{.metric = settings_.metric,
                  .time_ns = row.slot.begin_ns,
                  .span_ns = row.slot.span_ns,
                  .pid = files.pid(),
                  .tid = files.tid(),
                  .value = ns};
    if (row.state == ThreadState::blocked) {
      const Sight& sight = row.sight ? *row.sight : onlooker_.unknown();
      sample.labels = sight.labels;
      collector.add(sample, task, sight.stack);
    } else {
      sample.labels = {row.state == ThreadState::running ? &running_ : &runnable_, 1};
      collector.add(sample, task, row.sight ? row.sight->stack : unsampled_);
    }
  }
}

WallClock::WallClock(const SourceContext& context, const Settings& settings)
    : state_(std::make_unique<State>(context, settings)) {}

WallClock::~WallClock() = default;

void WallClock::set_sampling(bool on) {
  if (std::exchange(state_->is_asked_on_, on) == on) return;
  state_->toggles_ns_.push_back(state_->context_.clock.now_ns());
  on ? state_->timer_.restart(true) : state_->timer_.stop();
}

void WallClock::add_descriptors(std::vector<pollfd>& descriptors) const {
  descriptors.push_back({state_->timer_.fd(), POLLIN, 0});
}

void WallClock::follow(const Record& record, Collector& collector) {
  State& state = *state_;
  state.advance(record.time_ns, collector);
  if (const auto* fork = std::get_if<ForkRecord>(&record.body)) {
    WatchedThread* thread =
        state.add(fork->pid, fork->tid, ThreadAccount::Phase::preempted, record.time_ns);
    if (thread != nullptr) thread->parent_tid = fork->parent_tid;
    if (thread != nullptr && thread->account) {
      thread->account->add_reading(record.time_ns, SchedulerTimes());
    }
    state.has_switched_ = true;
    ++state.saved_looks_;  // a pool that starts at once then has them all
  } else if (const auto* exit = std::get_if<ExitRecord>(&record.body)) {
    state.remove(exit->tid, record.time_ns, collector);
    if (exit->tid == exit->pid) state.onlooker_.forget(exit->pid);
  } else if (const auto* name = std::get_if<NameRecord>(&record.body); name && name->is_exec) {
    state.follow_exec(*name, record.time_ns, collector);
  }
}

void WallClock::take_switch(uint64_t time_ns, const SwitchRecord& record, Collector& collector) {
  State& state = *state_;
  state.advance(time_ns, collector);
  if (state.gap_) ++state.gap_->records;
  WatchedThread* thread = state.find(record.tid);
  if (thread == nullptr) return;
  state.has_switched_ = true;
  if (record.is_out) {
    thread->account->switch_out(time_ns, record.is_preempted);
    if (!record.is_preempted) state.list_for_look(*thread);
    return;
  }
  thread->account->switch_in(time_ns);
  thread->wants_look = false;
  thread->holder = 0;
  if (thread->account->has_ended_sleeps() && !std::exchange(thread->is_listed_for_reading, true)) {
    state.woken_.push_back(record.tid);
  }
}

bool WallClock::take_sample(const Sample& sample, Collector& collector) {
  state_->advance(sample.time_ns, collector);
  WatchedThread* thread = state_->find(sample.tid);
  if (thread == nullptr || !state_->onlooker_.is_wanted(sample.pid, collector)) return true;
  std::optional<KeptStack> stack = collector.trace(sample);
  if (!stack) return !was_recalled(sample.recalled);
  thread->account->add_sample(sample.time_ns, std::make_shared<Sight>(Sight{std::move(*stack)}));
  return true;
}

// Any thread may have switched meanwhile, so all start afresh. That takes time, in which more may
// be lost, so the records that are waiting are passed over.
void WallClock::lose_track(uint64_t since_ns, Collector& collector) {
  State& state = *state_;
  if (!state.is_on_ || state.gap_) return;
  since_ns = std::max(since_ns, state.opened_ns_);
  state.close_accounts(since_ns, collector);
  state.gap_ = {since_ns, state.context_.clock.now_ns()};
}

void WallClock::finish_pass(uint64_t horizon_ns, Collector& collector) {
  State& state = *state_;
  state.advance(state.horizon_ns_ = horizon_ns, collector);
  if (!state.is_on_ || !state.is_asked_on_ || !state.timer_.is_due()) return;
  if (!std::exchange(state.is_prompt_, true)) ask_for_prompt_turns();
  const bool is_needed = std::exchange(state.has_switched_, false) || !state.sleepers_.empty() ||
                         !state.unseen_.empty() || !state.woken_.empty();
  state.tick(collector);
  state.timer_.restart(is_needed);
}

void WallClock::maintain(Collector& collector) {
  State& state = *state_;
  for (auto& [tid, thread] : state.threads_) {
    if (!thread.account) continue;
    if (thread.account->has_news()) {
      state.charge(thread, state.horizon_ns_, ThreadAccount::Extent::settled, collector);
    }
    if (thread.account->has_stale_holder(state.horizon_ns_)) state.list_for_look(thread);
    if (std::exchange(thread.recent_reads, 0) == 0 && thread.sleeper.files.is_kept_open()) {
      thread.sleeper.files.keep_open(false);
      --state.open_threads_;
    }
  }
}

void WallClock::settle(Collector& collector) {
  State& state = *state_;
  for (auto& [tid, thread] : state.threads_) {
    if (thread.account)
      state.charge(thread, state.horizon_ns_, ThreadAccount::Extent::most, collector);
  }
  state.onlooker_.let_go_of_binaries();
  state.grid_.epoch_offset_ns = static_cast<uint64_t>(state.context_.clock.epoch_offset_ns());
}

}  // namespace op
