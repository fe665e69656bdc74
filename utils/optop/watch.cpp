#include "utils/optop/watch.h"

#include <poll.h>
#include <sys/signalfd.h>
#include <unistd.h>

#include <array>
#include <csignal>

#include "libop/base/program/program.h"
#include "libop/base/text.h"
#include "libop/session/writing/session_directory.h"
#include "libpp/live/live_text.h"
#include "utils/optop/own_recorder.h"
#include "utils/optop/screen.h"

namespace op {
namespace {

constexpr uint64_t kGlanceNs = 25 * kMillisecondNs;  // between looks for a flush that is due
constexpr uint64_t kFirstFrameNs = kSecondNs;        // the longest wait for the first samples
constexpr uint64_t kSessionGraceNs = 2 * kSecondNs;  // for a recorder that was started with us

// Takes every signal that can be taken, so that none ends optop before it has tidied up.
class SignalQueue {
 public:
  explicit SignalQueue(bool has_screen) {
    sigset_t taken;
    sigfillset(&taken);
    for (const int signal :
         {SIGSEGV, SIGBUS, SIGILL, SIGFPE, SIGABRT, SIGTRAP, SIGSYS, SIGTTIN, SIGTTOU}) {
      sigdelset(&taken, signal);
    }
    if (!has_screen) sigdelset(&taken, SIGTSTP);
    std::signal(SIGCHLD, SIG_DFL);
    struct sigaction hangup {};
    sigaction(SIGHUP, nullptr, &hangup);
    if (hangup.sa_handler == SIG_IGN) sigdelset(&taken, SIGHUP);  // nohup
    sigprocmask(SIG_BLOCK, &taken, &inherited_);
    fd_.reset(signalfd(-1, &taken, SFD_CLOEXEC | SFD_NONBLOCK));
    if (!fd_) fail_errno("watch for signals");
  }

  int fd() const { return fd_.get(); }
  const sigset_t& inherited_mask() const { return inherited_; }
  // 0 if there is none.
  int take() const {
    signalfd_siginfo info{};
    return read(fd_.get(), &info, sizeof info) == sizeof info ? static_cast<int>(info.ssi_signo)
                                                              : 0;
  }

 private:
  sigset_t inherited_{};
  UniqueFd fd_;
};

class Watch {
 public:
  explicit Watch(const TopRequest& request)
      : request_(request),
        has_screen_(!request.batch && Screen::is_possible()),
        signals_(has_screen_) {
    LiveSettings settings = request.live;
    settings.session = Path(request.session_dir) / "samples" / kCurrentSession;
    if (request.records) {
      started_ns_ = wall_clock_ns();
      recorder_.emplace(request, has_screen_, signals_.inherited_mask());
      settings.session = recorder_->session_dir() / "samples" / kCurrentSession;
    }
    profile_.emplace(std::move(settings));
    profile_->show_everything(request.everything);
  }

  int run() {
    if (wait_for_samples()) show_frames();
    screen_.reset();
    const int status = recorder_ ? recorder_->finish() : 0;
    for (const Path& saved : browser_ ? browser_->saved_sessions() : std::vector<Path>()) {
      print_notice(
          fmt::format("optop: saved; see opreport --session-dir={}", printable(saved.native())));
    }
    // A recorder that we stopped before it was ready has done nothing wrong.
    return status == 128 + SIGTERM && is_over_ ? 0 : status;
  }

 private:
  bool recorder_has_ended() { return recorder_ && recorder_->status().has_value(); }

  // An earlier session may still be where our recorder is about to write.
  bool has_own_session() const {
    const std::vector<RunInfo>& runs = profile_->info().runs;
    return !runs.empty() && runs.back().start_ns >= started_ns_;
  }

  // False if there will be no session, or the user has given up.
  bool wait_for_samples() {
    const uint64_t start_ns = monotonic_ns();
    while (!is_over_) {
      const bool has_ended = recorder_has_ended();
      profile_->update();
      const uint64_t waited_ns = monotonic_ns() - start_ns;
      if (has_own_session()) {
        // Without a screen, an empty first frame would be all that `-n 1` gives.
        const uint64_t patience_ns = kFirstFrameNs + (has_screen_ ? 0 : request_.interval_ns);
        const bool has_samples = profile_->period().end_ns > started_ns_;
        if (has_samples || has_ended || profile_->has_ended() || waited_ns >= patience_ns)
          return true;
      } else if (has_ended) {
        return false;
      } else if (!recorder_ && waited_ns >= kSessionGraceNs) {
        fail(
            "{} holds no current session of operf or the daemon. Start one, or name a command for "
            "optop to record",
            printable(request_.session_dir));
      }
      wait_until(monotonic_ns() + kGlanceNs);
    }
    return false;
  }

  void show_frames() {
    if (has_screen_) {
      browser_.emplace(*profile_, request_.query, Path());
      if (recorder_) browser_->say(recorder_->held_notice());
      screen_.emplace();
    }
    for (uint64_t frame = 1; !is_over_; ++frame) {
      const uint64_t due_ns = monotonic_ns() + request_.interval_ns;
      const bool has_ended = recorder_ ? recorder_has_ended() : profile_->has_ended();
      if (has_ended && !std::exchange(has_summed_up_, true)) sum_up();
      show_frame();
      if (frame == request_.iterations || (has_ended && !screen_)) return;
      wait_for_news(due_ns);
    }
  }

  // The last seconds of a program that is gone say little.
  void sum_up() {
    profile_->update();
    if (!profile_->is_frozen()) profile_->show_everything(true);
    if (browser_) browser_->say("The recording has ended; q quits.");
  }

  void show_frame() {
    if (!screen_) {
      return print_result(batch_frame(*profile_, request_.query, request_.rows, wall_clock_ns()));
    }
    browser_->refresh();
    screen_->draw(*browser_);
  }

  // Our own recorder flushes at our pace, so a flush that is a little late is worth waiting for.
  void wait_for_news(uint64_t due_ns) {
    const auto must_stop = [&] { return is_over_ || (recorder_has_ended() && !has_summed_up_); };
    while (!must_stop() && monotonic_ns() < due_ns) wait_until(due_ns);
    const uint64_t latest_ns = due_ns + std::min(request_.interval_ns / 2, kSecondNs / 4);
    const bool expects_flush = recorder_ && !has_summed_up_ && !profile_->is_frozen();
    while (!profile_->update() && expects_flush && !must_stop() && monotonic_ns() < latest_ns) {
      wait_until(monotonic_ns() + kGlanceNs);
    }
  }

  // Comes back early once it has dealt with a key or a signal.
  void wait_until(uint64_t deadline_ns) {
    std::array descriptors{pollfd{signals_.fd(), POLLIN, 0},
                           pollfd{screen_ ? STDIN_FILENO : -1, POLLIN, 0}};
    const uint64_t left_ns = deadline_ns - std::min(deadline_ns, monotonic_ns());
    const auto left_ms = static_cast<int>((left_ns + kMillisecondNs - 1) / kMillisecondNs);
    if (poll(descriptors.data(), descriptors.size(), left_ms) <= 0) return;
    while (const int signal = signals_.take()) take_signal(signal);
    is_over_ |= (descriptors[1].revents & (POLLHUP | POLLERR | POLLNVAL)) != 0;
    if (!screen_ || is_over_) return;
    while (const std::optional<LiveKey> key = screen_->take_key()) {
      is_over_ = !browser_->press(*key);
      if (is_over_) return;
    }
    screen_->draw(*browser_);
  }

  void take_signal(int signal) {
    if (signal == SIGWINCH || signal == SIGCONT) {
      if (screen_) screen_->adapt();
    } else if (signal == SIGTSTP) {
      if (screen_) screen_->suspend();
    } else if (signal != SIGCHLD && signal != SIGURG) {
      is_over_ = true;
    }
  }

  const TopRequest& request_;
  const bool has_screen_;
  SignalQueue signals_;
  uint64_t started_ns_ = 0;  // of our own recorder
  // In this order, so that the screen is given back before the recorder's output is printed.
  std::optional<OwnRecorder> recorder_;
  std::optional<LiveProfile> profile_;
  std::optional<LiveBrowser> browser_;
  std::optional<Screen> screen_;
  bool has_summed_up_ = false;
  bool is_over_ = false;
};

}  // namespace

int watch_profile(const TopRequest& request) {
  return Watch(request).run();
}

}  // namespace op
