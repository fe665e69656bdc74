#include "daemon/sources/calls/task_tracer.h"

#include <elf.h>
#include <pthread.h>
#include <sys/ptrace.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <sys/user.h>
#include <sys/wait.h>

#include <cerrno>
#include <csignal>
#include <cstring>
#include <future>
#include <memory>
#include <set>

#include "daemon/sources/threads.h"
#include "libop/base/program/process_limits.h"
#include "libop/base/text.h"
#include "libop/perf/tasks.h"

namespace op {
namespace {

bool seize_thread(pid_t tid, const ProbePlacer& placer) {
  constexpr long kOptions =
      PTRACE_O_TRACECLONE | PTRACE_O_TRACEFORK | PTRACE_O_TRACEVFORK | PTRACE_O_TRACEEXEC;
  const long options = placer.uses_uprobes() ? kOptions | PTRACE_O_TRACEEXIT : kOptions;
  return ptrace(PTRACE_SEIZE, tid, nullptr, options) == 0;
}

#if defined(__x86_64__)
// A traced thread is woken even by a signal that it ignores, and a few system calls then fail with
// EINTR. This has the kernel make such a call again unless a handler runs. One with a timeout is
// left alone, since its time would start afresh.
bool resume_endless_wait(user_regs_struct& registers) {
  constexpr int64_t kRestartWithoutHandler = -514;  // the kernel's ERESTARTNOHAND
  constexpr uint64_t kCodeSegment64 = 0x33;
  if (registers.cs != kCodeSegment64 || static_cast<int64_t>(registers.rax) != -EINTR) return false;
  const uint64_t call = registers.orig_rax;
  const bool is_epoll = call == SYS_epoll_wait || call == SYS_epoll_pwait;
  const bool is_endless =
      (is_epoll && static_cast<int32_t>(registers.r10) < 0) || call == SYS_semop ||
      ((call == SYS_epoll_pwait2 || call == SYS_semtimedop) && registers.r10 == 0) ||
      (call == SYS_rt_sigtimedwait && registers.rdx == 0);
  if (is_endless) registers.rax = kRestartWithoutHandler;
  return is_endless;
}

// A flag keeps a breakpoint from firing again before its instruction has run. Go's handler for
// preemption comes back without it. So the hit is taken back, and left to come again in any case.
bool rearm_breakpoint(pid_t tid, user_regs_struct& registers, ProbePlacer& placer) {
  constexpr uint64_t kResumeFlag = 1 << 16;
  if ((registers.eflags & kResumeFlag) == 0 ||
      !placer.retract_hit(tid, RuntimeAddress(registers.rip))) {
    return false;
  }
  registers.eflags &= ~kResumeFlag;
  return true;
}
#endif

void prepare_for_signal([[maybe_unused]] pid_t tid, [[maybe_unused]] ProbePlacer& placer) {
#if defined(__x86_64__)
  user_regs_struct registers{};
  if (ptrace(PTRACE_GETREGS, tid, nullptr, &registers) == 0 &&
      (resume_endless_wait(registers) || rearm_breakpoint(tid, registers, placer))) {
    ptrace(PTRACE_SETREGS, tid, nullptr, &registers);
  }
#endif
}

// Arm's kernel gets past a breakpoint by turning all of the thread's off for a single step. If the
// thread stops before that step, continuing would cancel it and leave them off for good.
void resume_thread(pid_t tid, int signal) {
#if defined(__aarch64__)
  constexpr uint64_t kStepIsDue = 1 << 21;
  siginfo_t info{};
  if (signal == SIGTRAP && ptrace(PTRACE_GETSIGINFO, tid, nullptr, &info) == 0 &&
      info.si_code == TRAP_TRACE) {
    ptrace(PTRACE_CONT, tid, nullptr, nullptr);  // only our own step ends in such a trap
    return;
  }
  user_regs_struct registers{};
  iovec place{&registers, sizeof(registers)};
  if (ptrace(PTRACE_GETREGSET, tid, long{NT_PRSTATUS}, &place) == 0 &&
      (registers.pstate & kStepIsDue) != 0) {
    ptrace(PTRACE_SINGLESTEP, tid, nullptr, long{signal});
    return;
  }
#endif
  ptrace(PTRACE_CONT, tid, nullptr, long{signal});
}

// Lets the tracer's thread be cancelled, which nothing but its waiting should be.
template <typename Wait>
int wait_cancellably(Wait wait) {
  pthread_setcancelstate(PTHREAD_CANCEL_ENABLE, nullptr);
  const int error = wait() == 0 ? 0 : errno;
  pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, nullptr);
  return error;
}

}  // namespace

TaskTracer::TaskTracer(const RecorderSettings& settings, ProbePlacer& placer)
    : settings_(settings), placer_(placer) {
  const auto attaching = std::make_shared<std::packaged_task<void()>>([this] { attach(); });
  std::future<void> attached = attaching->get_future();
  thread_ = start_quiet_thread([this, attaching] {
    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, nullptr);
    raise_thread_priority();
    (*attaching)();
    follow();
  });
  try {
    attached.get();
  } catch (const Error&) {
    thread_.join();  // it has no one to follow
    throw;
  }
}

TaskTracer::~TaskTracer() {
  pthread_cancel(thread_.native_handle());
  thread_.join();
}

void TaskTracer::attach() {
  for (const pid_t pid : settings_.pids) {
    if (settings_.scope == Scope::process) {
      attach_running(pid);
    } else if (seize_thread(pid, placer_)) {
      unstarted_command_ = pid;
    } else {
      fail(
          "counting calls needs to trace the command, which was refused ({}). Run operf outside "
          "any debugger, with kernel.yama.ptrace_scope under 2, and with ptrace allowed in its "
          "container",
          std::strerror(errno));
    }
  }
}

// A thread that starts meanwhile is either traced from birth, or found in the next round.
void TaskTracer::attach_running(pid_t pid) {
  std::set<pid_t> seized;
  int error = ESRCH;
  for (bool has_found = true; std::exchange(has_found, false);) {
    for (const pid_t tid : list_threads(pid)) {
      if (seized.contains(tid)) continue;
      if (seize_thread(tid, placer_)) {
        has_found = seized.insert(tid).second;
      } else {
        error = errno;
      }
    }
  }
  for (const pid_t tid : seized) placer_.add_thread(tid);
  if (!seized.empty()) return;
  placer_.add_untraced(pid);
  placer_.tell(fmt::format(
      "Process {} cannot be traced ({}), so calls in its new threads and libraries are counted "
      "only after a moment, and those of its children not at all. Tracing needs root or "
      "kernel.yama.ptrace_scope=0, and no debugger",
      pid, std::strerror(error)));
}

// A stop is only looked at, and not collected, so its signal is delivered even if we are killed.
void TaskTracer::follow() {
  while (true) {
    siginfo_t info{};
    const int error = wait_cancellably([&] {
      return waitid(P_ALL, 0, &info, WEXITED | WSTOPPED | WNOWAIT | __WALL | __WNOTHREAD);
    });
    if (error == EINTR) continue;
    if (error != 0) return;
    if (info.si_code == CLD_TRAPPED || info.si_code == CLD_STOPPED) {
      on_stop(info.si_pid, info.si_status);
    } else {
      on_end(info.si_pid);
    }
  }
}

void TaskTracer::on_end(pid_t tid) {
  placer_.remove_thread(tid);
  if (settings_.scope == Scope::command && tid == settings_.pids.front()) {
    wait_cancellably([] { return usleep(1000); });  // whoever started it will collect its status
  } else {
    waitpid(tid, nullptr, __WALL | WNOHANG);  // only then does its parent hear of it
  }
}

void TaskTracer::on_stop(pid_t tid, int status) {
  const int event = status >> 8;
  const int signal = status & 0xff;
  if (event == PTRACE_EVENT_EXEC) on_exec(tid);
  if (event == PTRACE_EVENT_EXIT) {
    // Another thread's exec may be waiting for this one, with a lock that much of /proc takes.
    placer_.note_leader_exit(tid);
  } else if (tid != unstarted_command_) {
    placer_.add_thread(tid);
  }
  if (event == PTRACE_EVENT_STOP && signal != SIGTRAP) {
    ptrace(PTRACE_LISTEN, tid, nullptr, nullptr);  // job control: it stays stopped until SIGCONT
  } else {
    resume_thread(tid, event == 0 ? signal_to_deliver(tid, signal) : 0);
  }
}

void TaskTracer::on_exec(pid_t pid) {
  // A thread that has taken over its leader's ID obeys no request until this stop is collected.
  siginfo_t stop{};
  waitid(P_PID, pid, &stop, WSTOPPED | WNOHANG | __WALL);
  if (pid == unstarted_command_) unstarted_command_ = 0;
  const std::string program = fmt::format("/proc/{}/exe", pid);
  struct stat status {};
  if (geteuid() != 0 && stat(program.c_str(), &status) == 0 &&
      (status.st_mode & (S_ISUID | S_ISGID)) != 0) {
    std::error_code error;
    placer_.tell(
        fmt::format("{} is setuid or setgid, but runs without that while calls are counted",
                    printable(std::filesystem::read_symlink(program, error).native())));
  }
  placer_.restart(pid);
}

int TaskTracer::signal_to_deliver(pid_t tid, int signal) {
  prepare_for_signal(tid, placer_);
  if (signal != kTripwireSignal) return signal;
  // Ours may have merged with one that the program sent.
  placer_.check_tripwire(tid);
  siginfo_t info{};
  const bool is_ours =
      ptrace(PTRACE_GETSIGINFO, tid, nullptr, &info) == 0 && Tripwire::has_sent(info);
  return is_ours ? 0 : signal;
}

}  // namespace op
