#include "daemon/sources/kernel/coverage/process_times.h"

#include <sys/resource.h>

#include <algorithm>
#include <utility>

#include "libop/base/clock.h"
#include "libop/base/files/files.h"
#include "libop/base/text.h"
#include "libop/perf/tasks.h"

namespace op {
namespace {

double seconds_in(const timeval& time) {
  return static_cast<double>(time.tv_sec) + static_cast<double>(time.tv_usec) / 1e6;
}

// Reading accounts must stay cheap under a command with a great many processes.
constexpr size_t kMostDescendants = 1000;

struct StatSeconds {
  double user = 0;
  double system = 0;
  double reaped_user = 0;
  double reaped_system = 0;
};

std::optional<StatSeconds> read_stat_seconds(pid_t process) {
  // After the name come the state, ten more fields, and utime, stime, cutime and cstime.
  const std::string text = try_read_file(fmt::format("/proc/{}/stat", process)).value_or("");
  const std::vector<std::string> fields = split(text.substr(text.rfind(')') + 1), ' ');
  constexpr size_t kFirstTime = 11;
  if (fields.size() < kFirstTime + 4) return std::nullopt;
  const auto seconds = [&](size_t field) {
    return parse_real(fields[kFirstTime + field]).value_or(0) /
           static_cast<double>(sysconf(_SC_CLK_TCK));
  };
  return StatSeconds{seconds(0), seconds(1), seconds(2), seconds(3)};
}

// Of our own children, which is where a command's time is once /proc no longer has it.
StatSeconds reaped_seconds() {
  rusage reaped{};
  getrusage(RUSAGE_CHILDREN, &reaped);
  return {.reaped_user = seconds_in(reaped.ru_utime), .reaped_system = seconds_in(reaped.ru_stime)};
}

uint64_t reaped_ns(const StatSeconds& seconds) {
  return static_cast<uint64_t>((seconds.reaped_user + seconds.reaped_system) * 1e9);
}

}  // namespace

KernelShare::KernelShare(const RecorderSettings& settings)
    : settings_(settings), start_(read().value_or(Seconds())) {}

std::optional<KernelShare::Seconds> KernelShare::read() const {
  Seconds total;
  const auto add = [&](const std::optional<StatSeconds>& more) {
    if (!more) return false;
    total.user += more->user + more->reaped_user;
    total.system += more->system + more->reaped_system;
    return true;
  };
  const bool is_there = std::ranges::all_of(
      settings_.pids, [&](pid_t process) { return add(read_stat_seconds(process)); });
  if (settings_.scope != Scope::command) return is_there ? std::optional(total) : std::nullopt;
  add(reaped_seconds());
  if (!is_there) return total;
  for (const pid_t process : descendants_of(settings_.pids, kMostDescendants)) {
    add(read_stat_seconds(process));
  }
  return total;
}

double KernelShare::update() {
  const std::optional<Seconds> now = read();
  if (!now) return share_;
  const double system = now->system - start_.system;
  const double user = now->user - start_.user;
  if (system >= 0 && user >= 0 && system + user > 0) share_ = system / (system + user);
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
  if (settings_.scope == Scope::command) return reaped_ns(reaped_seconds());
  uint64_t total_ns = 0;
  for (const pid_t process : settings_.pids) {
    const std::optional<StatSeconds> stat =
        counts_children_ ? read_stat_seconds(process) : StatSeconds();
    clockid_t clock = 0;
    if (!stat || clock_getcpuclockid(process, &clock) != 0) return std::nullopt;
    const uint64_t own_ns = clock_ns(clock);
    if (own_ns == 0) return std::nullopt;
    total_ns += own_ns + reaped_ns(*stat);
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
