#include "libpp/fleet/push/follower.h"

#include <poll.h>
#include <sys/inotify.h>
#include <sys/signalfd.h>

#include <algorithm>
#include <csignal>
#include <list>

#include "libop/base/clock.h"

namespace op::fleet {
namespace {

// Sessions that were reset or renamed while the server was away. Their disk space stays in use.
constexpr size_t kMostHeldSessions = 32;

UniqueFd stop_signals() {
  sigset_t signals;
  sigemptyset(&signals);
  sigaddset(&signals, SIGTERM);
  sigaddset(&signals, SIGINT);
  pthread_sigmask(SIG_BLOCK, &signals, nullptr);
  return UniqueFd(signalfd(-1, &signals, SFD_CLOEXEC));
}

class Follower {
 public:
  Follower(const Store& store, const FollowRequest& request, const Notify& notify)
      : store_(store), request_(request), notify_(notify) {}

  bool run() {
    for (uint64_t due_ns = 0;;) {
      look();
      if (monotonic_ns() >= due_ns) {
        due_ns = monotonic_ns() + request_.interval_s * kSecondNs;
        push_all(request_.interval_s < kMinuteS);
        due_ns = std::max(due_ns, monotonic_ns() + kSecondNs);  // a pause after a slow round
      }
      if (!wait(due_ns)) break;
    }
    look();
    return push_all(true);
  }

 private:
  // Takes hold of each flush as it comes, so that a --reset loses nothing that was written.
  void look() {
    if (!sessions_.empty()) sessions_.back().snapshot().refresh();
    if (!sessions_.empty() && sessions_.back().snapshot().is_at(request_.session)) return;
    const auto watch = [&](const Path& directory) {
      return inotify_add_watch(changes_.get(), directory.c_str(), IN_MOVED_TO) >= 0;
    };
    is_watching_ = watch(request_.session.parent_path()) && watch(request_.session);
    try {
      sessions_.emplace_back(store_, request_.session, request_.origin, request_.paths, notify_);
    } catch (const Error& error) {
      if (!std::exchange(has_looked_, true))
        notify_(fmt::format("Waiting for a session: {}", error.what()));
    }
    has_looked_ = true;
    if (sessions_.size() <= kMostHeldSessions) return;
    notify_(fmt::format("warning: {} replaced sessions wait to be sent, so the oldest is given up",
                        kMostHeldSessions));
    sessions_.pop_front();
  }

  bool push_all(bool to_the_end) {
    std::string trouble;
    try {
      if (sessions_.empty()) store_.about();
    } catch (const Outage& outage) {
      trouble = outage.what();
    } catch (const Error& error) {
      if (!has_worked_) throw;
      trouble = error.what();
    }
    for (auto session = sessions_.begin(); session != sessions_.end();) {
      const bool is_replaced = !session->snapshot().is_at(request_.session);
      try {
        session->push(to_the_end || is_replaced);
        has_worked_ = true;
        session = is_replaced ? sessions_.erase(session) : std::next(session);
      } catch (const Outage& outage) {
        trouble = outage.what();
        break;
      } catch (const Error& error) {
        if (!has_worked_) throw;
        trouble = error.what();
        ++session;
      }
    }
    tell(trouble);
    return trouble.empty();
  }

  // The text of one trouble varies, so it is told again only now and then.
  void tell(const std::string& trouble) {
    constexpr uint64_t kRepeatNs = 600 * kSecondNs;
    if (trouble.empty()) {
      if (std::exchange(told_ns_, 0) != 0) notify_("The server has caught up.");
    } else if (told_ns_ == 0 || monotonic_ns() - told_ns_ > kRepeatNs) {
      told_ns_ = monotonic_ns();
      notify_(fmt::format("warning: {}. The samples wait in the session.", trouble));
    }
  }

  // False once it is told to stop. The time-out serves where inotify does not.
  bool wait(uint64_t due_ns) {
    const uint64_t longest_ns = (is_watching_ ? 10 : 1) * kSecondNs;
    const uint64_t wait_ns = std::min(due_ns - std::min(due_ns, monotonic_ns()), longest_ns);
    pollfd sources[] = {{stop_.get(), POLLIN, 0}, {changes_.get(), POLLIN, 0}};
    poll(sources, std::size(sources), static_cast<int>(wait_ns / kMillisecondNs) + 1);
    char events[4096];
    while (sources[1].revents != 0 && read(changes_.get(), events, sizeof events) > 0) {
    }
    return sources[0].revents == 0;
  }

  const Store& store_;
  const FollowRequest& request_;
  const Notify& notify_;
  const UniqueFd stop_ = stop_signals();
  const UniqueFd changes_{inotify_init1(IN_NONBLOCK | IN_CLOEXEC)};
  std::list<Pusher> sessions_;  // oldest first
  bool is_watching_ = false;
  bool has_looked_ = false;
  bool has_worked_ = false;
  uint64_t told_ns_ = 0;
};

}  // namespace

bool follow(const Store& store, const FollowRequest& request, const Notify& notify) {
  return Follower(store, request, notify).run();
}

}  // namespace op::fleet
