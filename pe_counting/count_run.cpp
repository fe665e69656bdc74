#include "pe_counting/count_run.h"

#include <algorithm>
#include <csignal>
#include <memory>

#include "libop/base/clock.h"
#include "pe_counting/counted_tasks.h"
#include "pe_counting/counters.h"

namespace op {
namespace {

constexpr uint64_t kTaskPollNs = 50 * kMillisecondNs;

// Holds back the signals that end a run, so that they can be waited for.
class HeldSignals {
 public:
  HeldSignals() {
    sigemptyset(&held_);
    for (const int number : {SIGINT, SIGTERM, SIGCHLD}) sigaddset(&held_, number);
    sigprocmask(SIG_BLOCK, &held_, &before_);
  }
  HeldSignals(const HeldSignals&) = delete;
  HeldSignals& operator=(const HeldSignals&) = delete;
  ~HeldSignals() {
    // A late Ctrl-C must not cost the results.
    while (wait(0).si_signo != 0) continue;
    sigprocmask(SIG_SETMASK, &before_, nullptr);
  }

  // si_signo is 0 if none came.
  siginfo_t wait(uint64_t timeout_ns) const {
    const timespec timeout = to_timespec(timeout_ns);
    siginfo_t info{};
    return sigtimedwait(&held_, &info, &timeout) > 0 ? info : siginfo_t{};
  }

 private:
  sigset_t held_{};
  sigset_t before_{};
};

std::string describe_count_target(CountMode mode) {
  if (mode == CountMode::processes) return "the specified process(es)";
  if (mode == CountMode::threads) return "the specified thread(s)";
  return mode == CountMode::cpus ? "the specified CPU(s)" : "the whole system";
}

class CountRun {
 public:
  // The child comes first, so that it starts with the user's own signal mask and limits.
  CountRun(const CountSettings& settings, const std::vector<Event>& events,
           const CountObserver& observer)
      : settings_(settings),
        observer_(observer),
        child_(settings.target.mode == CountMode::command
                   ? std::make_unique<HeldChild>(settings.target.command)
                   : nullptr),
        counters_(child_ ? Counters::for_child(events, child_->pid(), settings.rows)
                         : Counters::attach(events, settings.target, settings.rows)) {}

  CountOutcome run() {
    period_start_ns_ = monotonic_ns();
    uint64_t deadline_ns = period_start_ns_ + settings_.interval_ns;
    if (child_) child_->release();
    observer_.started();
    uint64_t intervals = 0;
    while (!has_ended()) {
      const uint64_t now_ns = monotonic_ns();
      if (settings_.interval_ns == 0 || now_ns < deadline_ns) {
        const uint64_t patience_ns = child_ ? kSecondNs : kTaskPollNs;
        take(signals_.wait(settings_.interval_ns == 0
                               ? patience_ns
                               : std::min(patience_ns, deadline_ns - now_ns)));
        continue;
      }
      report();
      if (++intervals == settings_.interval_limit) return outcome_;
      // Skip the deadlines that passed while this process was held up.
      deadline_ns += ((now_ns - deadline_ns) / settings_.interval_ns + 1) * settings_.interval_ns;
    }
    report();
    // A Ctrl-C that came as the command ended must still stop --repeat.
    take(signals_.wait(0));
    return outcome_;
  }

 private:
  bool has_ended() {
    if (!child_) return outcome_.interrupted || listed_tasks_ended(settings_.target);
    outcome_.ending = child_->try_wait();
    return outcome_.ending.has_value();
  }

  void take(const siginfo_t& signal) {
    if (signal.si_signo != SIGINT && signal.si_signo != SIGTERM) return;
    // A terminal has signalled the command itself.
    if (child_ && (outcome_.interrupted || signal.si_code != SI_KERNEL)) {
      child_->signal(outcome_.interrupted ? SIGKILL : signal.si_signo);
    }
    outcome_.interrupted = true;
  }

  void report() {
    std::vector<CounterReading> now = counters_.read();
    const uint64_t now_ns = monotonic_ns();
    observer_.counted({child_ ? child_->program() : describe_count_target(settings_.target.mode),
                       now_ns - period_start_ns_, tally_readings(readings_since(reported_, now))});
    reported_ = std::move(now);
    period_start_ns_ = now_ns;
  }

  const CountSettings& settings_;
  const CountObserver& observer_;
  std::unique_ptr<HeldChild> child_;
  HeldSignals signals_;
  Counters counters_;
  std::vector<CounterReading> reported_;
  uint64_t period_start_ns_ = 0;
  CountOutcome outcome_;
};

}  // namespace

CountOutcome count_once(const CountSettings& settings, const std::vector<Event>& events,
                        const CountObserver& observer) {
  require_tasks_exist(settings.target);
  return CountRun(settings, events, observer).run();
}

}  // namespace op
