#include "daemon/sources/kernel/coverage/process_times.h"

#include <sys/resource.h>

#include <algorithm>

#include "libop/base/clock.h"
#include "libop/base/files/files.h"
#include "libop/perf/tasks.h"

namespace op {
namespace {

uint64_t nanoseconds_in(const timeval& time) {
  return static_cast<uint64_t>(time.tv_sec) * kSecondNs +
         static_cast<uint64_t>(time.tv_usec) * 1000;
}

// Reading accounts must stay cheap under a command with a great many processes.
constexpr size_t kMostDescendants = 1000;

// Of our own children, which is where a command's time is once /proc no longer has it.
CpuTime time_reaped_here() {
  rusage reaped{};
  getrusage(RUSAGE_CHILDREN, &reaped);
  return {nanoseconds_in(reaped.ru_utime), nanoseconds_in(reaped.ru_stime)};
}

}  // namespace

KernelShare::KernelShare(const RecorderSettings& settings)
    : settings_(settings), start_(read().value_or(CpuTime())) {}

std::optional<CpuTime> KernelShare::read() const {
  CpuTime total;
  const auto add = [&](const CpuTime& more) {
    total.user_ns += more.user_ns;
    total.system_ns += more.system_ns;
  };
  const auto add_process = [&](pid_t process) {
    const std::optional<TaskStat> stat = read_process_stat(process);
    if (!stat) return false;
    add(stat->own);
    add(stat->reaped);
    return true;
  };
  const bool is_there = std::ranges::all_of(settings_.pids, add_process);
  if (settings_.scope != Scope::command) return is_there ? std::optional(total) : std::nullopt;
  add(time_reaped_here());
  if (!is_there) return total;
  for (const pid_t process : descendants_of(settings_.pids, kMostDescendants)) add_process(process);
  return total;
}

double KernelShare::update() {
  const std::optional<CpuTime> now = read();
  if (!now || now->system_ns < start_.system_ns || now->user_ns < start_.user_ns) return share_;
  const CpuTime used{now->user_ns - start_.user_ns, now->system_ns - start_.system_ns};
  if (used.total_ns() != 0)
    share_ = static_cast<double>(used.system_ns) / static_cast<double>(used.total_ns());
  return share_;
}

// A child that is already there would bring its whole past along when it is waited for.
ChargedTime::ChargedTime(const RecorderSettings& settings)
    : settings_(settings),
      counts_children_(settings.scope == Scope::process &&
                       try_read_file("/proc/thread-self/children").has_value() &&
                       settings.pids.size() == 1 && descendants_of(settings.pids, 1).empty()),
      start_ns_(read()) {}

std::optional<uint64_t> ChargedTime::read() const {
  if (settings_.scope == Scope::command) return time_reaped_here().total_ns();
  uint64_t total_ns = 0;
  for (const pid_t process : settings_.pids) {
    const std::optional<TaskStat> stat = counts_children_ ? read_process_stat(process) : TaskStat();
    clockid_t clock = 0;
    if (!stat || clock_getcpuclockid(process, &clock) != 0) return std::nullopt;
    const uint64_t own_ns = clock_ns(clock);
    if (own_ns == 0) return std::nullopt;
    total_ns += own_ns + stat->reaped.total_ns();
  }
  return total_ns;
}

std::optional<uint64_t> ChargedTime::since_start_ns() const {
  const std::optional<uint64_t> now_ns = read();
  if (!now_ns || !start_ns_ || *now_ns < *start_ns_) return std::nullopt;
  return *now_ns - *start_ns_;
}

EarlierChildren::EarlierChildren(const std::vector<pid_t>& processes) {
  for (const pid_t descendant : descendants_of(processes, kMostDescendants)) {
    Child child;
    if (clock_getcpuclockid(descendant, &child.clock) == 0) children_.push_back(child);
  }
  update(false);
}

uint64_t EarlierChildren::update(bool counts_since_last_call) {
  for (auto child = children_.begin(); child != children_.end();) {
    timespec time{};
    const bool is_there = clock_gettime(child->clock, &time) == 0;
    const uint64_t cpu_ns = static_cast<uint64_t>(time.tv_sec) * kSecondNs + time.tv_nsec;
    if (!is_there || cpu_ns < child->cpu_ns) {
      child = children_.erase(child);
      continue;
    }
    if (counts_since_last_call) total_ns_ += cpu_ns - child->cpu_ns;
    (child++)->cpu_ns = cpu_ns;
  }
  return total_ns_;
}

}  // namespace op
