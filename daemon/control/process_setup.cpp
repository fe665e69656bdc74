#include "daemon/control/process_setup.h"

#include <fcntl.h>
#include <sys/capability.h>
#include <sys/prctl.h>
#include <sys/signalfd.h>
#include <sys/wait.h>

#include <csignal>
#include <cstring>
#include <set>

#include "libop/base/error.h"
#include "libop/base/files/files.h"
#include "libop/base/handle.h"
#include "libop/base/text.h"

namespace op {
namespace {

std::set<cap_value_t> needed_capabilities() {
  std::set<cap_value_t> needed = {
      CAP_PERFMON,             // sampling
      CAP_IPC_LOCK,            // ring buffers
      CAP_SYSLOG,              // addresses in /proc/kallsyms
      CAP_SYS_PTRACE,          // /proc/PID/maps and /proc/PID/root
      CAP_CHECKPOINT_RESTORE,  // /proc/PID/map_files
      CAP_DAC_READ_SEARCH,     // everyone's binaries
  };
  // Before Linux 5.9, and at Debian's own level 3, only this one allows it.
  const std::string level = try_read_file("/proc/sys/kernel/perf_event_paranoid").value_or("");
  const Handle<_cap_struct, cap_free> held(cap_get_proc());
  const auto holds = [&](cap_value_t capability) {
    cap_flag_value_t value = CAP_CLEAR;
    return cap_get_flag(held.get(), capability, CAP_PERMITTED, &value) == 0 && value == CAP_SET;
  };
  if (!holds(CAP_PERFMON) || !holds(CAP_CHECKPOINT_RESTORE) ||
      parse_number<int>(trim(level)).value_or(0) > 2) {
    needed.insert(CAP_SYS_ADMIN);
  }
  return needed;
}

void point_at_null(std::initializer_list<int> descriptors) {
  const UniqueFd null(open("/dev/null", O_RDWR | O_CLOEXEC));
  for (const int fd : descriptors) dup2(null.get(), fd);
}

}  // namespace

void drop_needless_capabilities() {
  const std::set<cap_value_t> needed = needed_capabilities();
  const Handle<_cap_struct, cap_free> state(cap_get_proc());
  if (!state) fail_errno("read the daemon's capabilities");
  for (cap_value_t capability = 0; capability < cap_max_bits(); ++capability) {
    if (needed.contains(capability)) continue;
    cap_drop_bound(capability);
    cap_set_flag(state.get(), CAP_PERMITTED, 1, &capability, CAP_CLEAR);
    cap_set_flag(state.get(), CAP_EFFECTIVE, 1, &capability, CAP_CLEAR);
  }
  cap_clear_flag(state.get(), CAP_INHERITABLE);
  if (cap_set_proc(state.get()) != 0 || prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) != 0) {
    fail_errno("drop the daemon's capabilities");
  }
}

UniqueFd catch_stop_signals() {
  sigset_t signals;
  sigemptyset(&signals);
  sigaddset(&signals, SIGTERM);
  sigaddset(&signals, SIGINT);
  UniqueFd fd(signalfd(-1, &signals, SFD_CLOEXEC | SFD_NONBLOCK));
  if (!fd) fail_errno("catch signals");
  sigprocmask(SIG_BLOCK, &signals, nullptr);
  // Scripts send these to OProfile's daemon, or they stand for errors that are handled.
  for (const int ignored : {SIGHUP, SIGUSR1, SIGUSR2, SIGPIPE, SIGXFSZ}) signal(ignored, SIG_IGN);
  return fd;
}

std::optional<int> Background::enter() {
  // A script that waits for the end of a pipe must not wait for the daemon.
  closefrom(STDERR_FILENO + 1);
  // Were one of the standard three closed, a file of the daemon's would take its number.
  while (true) {
    UniqueFd null(open("/dev/null", O_RDWR));
    if (!null || null.get() > STDERR_FILENO) break;
    null.release();
  }
  int ends[2];
  if (pipe2(ends, O_CLOEXEC) != 0) fail_errno("make a pipe");
  const UniqueFd from_child(ends[0]);
  ready_.reset(ends[1]);
  signal(SIGCHLD, SIG_DFL);
  const pid_t child = fork();
  if (child < 0) fail_errno("start the daemon");
  if (child == 0) {
    setsid();
    point_at_null({STDIN_FILENO, STDOUT_FILENO});
    return std::nullopt;
  }

  ready_.reset();
  char byte = 0;
  if (TEMP_FAILURE_RETRY(read(from_child.get(), &byte, 1)) == 1) return 0;
  int status = 0;
  TEMP_FAILURE_RETRY(waitpid(child, &status, 0));
  if (WIFSIGNALED(status)) fail("the daemon died as it started: {}", strsignal(WTERMSIG(status)));
  return WEXITSTATUS(status);
}

void Background::report_ready() {
  if (!ready_) return;
  point_at_null({STDERR_FILENO});
  // If the parent has been interrupted, nobody is waiting for this.
  [[maybe_unused]] const ssize_t written = write(ready_.get(), "", 1);
  ready_.reset();
}

}  // namespace op
