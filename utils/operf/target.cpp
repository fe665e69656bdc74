#include "utils/operf/target.h"

#include <absl/strings/str_join.h>
#include <sys/signalfd.h>
#include <sys/stat.h>
#include <sys/xattr.h>

#include <algorithm>
#include <csignal>

#include "libop/perf/tasks.h"

namespace op {
namespace {

bool is_ignored(int signal) {
  struct sigaction action {};
  return sigaction(signal, nullptr, &action) == 0 && action.sa_handler == SIG_IGN;
}

constexpr std::array kStopSignals{SIGINT, SIGTERM, SIGHUP};

bool asks_to_stop(int signal) {
  return std::ranges::count(kStopSignals, signal) != 0;
}

// Those that would end operf. The rest are harmless, or pause it as they should.
sigset_t deadly_signals() {
  sigset_t signals;
  sigfillset(&signals);
  for (const int signal : {SIGCONT, SIGTSTP, SIGTTIN, SIGTTOU, SIGURG, SIGWINCH, SIGCHLD}) {
    sigdelset(&signals, signal);
  }
  for (int signal = 1; signal < NSIG; ++signal) {
    if (is_ignored(signal)) sigdelset(&signals, signal);
  }
  return signals;
}

}  // namespace

Target::Target(const OperfRequest& request, const Arguments& command,
               const Inheritance& inheritance, const Notify& notify)
    : is_pausable_(request.pausable) {
  if (request.settings.scope == Scope::command) {
    pids_ = {child_.emplace(command, [&] { inheritance.restore(); }).pid()};
    description_ = absl::StrJoin(request.command, " ");
  } else if (request.settings.scope == Scope::process) {
    awaited_ = pids_ = find_processes(request.processes, notify);
    last_awaited_ = watch_process(awaited_.back());
    description_ = describe_choice(request.processes, pids_);
  }
  take_signals();
}

void Target::take_signals() {
  // A shell starts background jobs that way. A blocked signal reaches us even so.
  command_ignores_sigint_ = is_ignored(SIGINT);
  std::signal(SIGPIPE, SIG_IGN);
  std::signal(SIGXFSZ, SIG_IGN);
  sigset_t signals = deadly_signals();
  for (const int signal : {SIGINT, SIGTERM, SIGCHLD}) sigaddset(&signals, signal);
  if (is_pausable_) {
    for (const int signal : {SIGUSR1, SIGUSR2}) sigaddset(&signals, signal);
  }
  sigprocmask(SIG_BLOCK, &signals, nullptr);
  signals_.reset(signalfd(-1, &signals, SFD_CLOEXEC | SFD_NONBLOCK));
  if (!signals_) fail_errno("watch for signals");
}

void Target::start(const Environment& environment) {
  if (child_) child_->release(environment);
}

std::array<pollfd, 2> Target::descriptors() const {
  return {pollfd{signals_.get(), POLLIN, 0}, pollfd{last_awaited_.get(), POLLIN, 0}};
}

bool Target::is_over() {
  signalfd_siginfo info{};
  while (read(signals_.get(), &info, sizeof(info)) == sizeof(info)) on_signal(info);
  if (child_) return child_->try_wait().has_value();
  return was_stopped() || (!pids_.empty() && have_processes_ended());
}

// All must end, so it is enough to watch one at a time.
bool Target::have_processes_ended() {
  while (!awaited_.empty()) {
    pollfd ended{last_awaited_.get(), POLLIN, 0};
    if (last_awaited_ ? ::poll(&ended, 1, 0) <= 0 : process_of(awaited_.back()).has_value())
      return false;
    awaited_.pop_back();
    last_awaited_ = awaited_.empty() ? UniqueFd() : watch_process(awaited_.back());
  }
  return true;
}

void Target::on_signal(const signalfd_siginfo& info) {
  const auto signal = static_cast<int>(info.ssi_signo);
  if (signal == SIGCHLD) return;
  if (is_pausable_ && (signal == SIGUSR1 || signal == SIGUSR2)) {
    sampling_wish_ = signal == SIGUSR1;
    return;
  }
  was_interrupted_ |= signal == SIGXCPU || asks_to_stop(signal);
  if (signal == SIGXCPU) return stop();  // our own limit, after which comes SIGKILL
  // A terminal sends the signals of its keys to the whole process group.
  const bool is_from_terminal =
      (signal == SIGINT || signal == SIGQUIT) && info.ssi_code == SI_KERNEL;
  const bool command_has_it = child_ && is_from_terminal && getpgid(child_->pid()) == getpgrp();
  if (!child_ || asks_to_stop(signal)) {
    return on_stop(signal, command_has_it);
  }
  // The command decides what the others mean: Java lists its threads, and dd its progress.
  if (!command_has_it && static_cast<pid_t>(info.ssi_pid) != child_->pid()) child_->signal(signal);
}

void Target::stop() {
  on_stop(SIGTERM, false);
}

void Target::on_stop(int signal, bool command_has_it) {
  // `timeout` and `sudo` send one request twice: to us, and to our process group.
  constexpr uint64_t kEchoNs = 100 * kMillisecondNs;
  if (was_stopped() && monotonic_ns() - stopped_ns_ < kEchoNs) return;
  stopped_ns_ = monotonic_ns();
  ++stops_;
  if (!child_) return;
  if (stops_ > 1) {
    child_->signal(SIGKILL);
  } else if (signal == SIGINT && command_ignores_sigint_) {
    child_->signal(SIGTERM);
  } else if (!command_has_it) {
    child_->signal(signal);
  }
  child_->signal(SIGCONT);  // a stopped command acts on nothing but SIGKILL
}

bool Target::is_off_limits() const {
  struct stat status {};
  if (!child_ || stat(child_->program().c_str(), &status) != 0) return false;
  const char* program = child_->program().c_str();
  return ((status.st_mode & S_ISUID) != 0 && status.st_uid != geteuid()) ||
         ((status.st_mode & S_ISGID) != 0 && status.st_gid != getegid()) ||
         (geteuid() != 0 && getxattr(program, "security.capability", nullptr, 0) > 0) ||
         access(program, R_OK) != 0;
}

std::optional<Ending> Target::ending() {
  return child_ ? child_->try_wait() : std::nullopt;
}

bool is_interruption_pending() {
  sigset_t pending;
  sigpending(&pending);
  return std::ranges::any_of(kStopSignals,
                             [&](int signal) { return sigismember(&pending, signal) == 1; });
}

}  // namespace op
