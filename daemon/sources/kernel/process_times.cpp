#include "daemon/sources/kernel/process_times.h"

#include <sys/resource.h>

#include <utility>

#include "libop/base/files.h"
#include "libop/base/text.h"
#include "libop/perf/tasks.h"

namespace op {
namespace {

double seconds_in(const timeval& time) {
  return static_cast<double>(time.tv_sec) + static_cast<double>(time.tv_usec) / 1e6;
}

void add_children(pid_t process, std::vector<pid_t>& family) {
  for (const pid_t thread : list_threads(process)) {
    const auto text = try_read_file(fmt::format("/proc/{}/task/{}/children", process, thread));
    for (const std::string& word : split(text.value_or(""), ' ')) {
      const auto child = parse_number<pid_t>(word);
      if (child && *child != getpid()) family.push_back(*child);
    }
  }
}

}  // namespace

KernelShare::KernelShare(const RecorderSettings& settings)
    : settings_(settings), start_(read().value_or(Seconds())) {}

std::optional<KernelShare::Seconds> KernelShare::read() const {
  Seconds total;
  if (settings_.scope == Scope::command) {
    rusage reaped{};  // has the command's time once /proc no longer does
    getrusage(RUSAGE_CHILDREN, &reaped);
    total = {seconds_in(reaped.ru_utime), seconds_in(reaped.ru_stime)};
  }
  // After the name come the state, ten more fields, and utime, stime, cutime and cstime.
  const std::string text = try_read_file(fmt::format("/proc/{}/stat", settings_.pid)).value_or("");
  const std::vector<std::string> fields = split(text.substr(text.rfind(')') + 1), ' ');
  constexpr size_t kFirstTime = 11;
  if (fields.size() < kFirstTime + 4) {
    return settings_.scope == Scope::command ? std::optional(total) : std::nullopt;
  }
  const auto seconds = [&](size_t field) {
    return parse_real(fields[kFirstTime + field]).value_or(0) /
           static_cast<double>(sysconf(_SC_CLK_TCK));
  };
  return Seconds{total.user + seconds(0) + seconds(2), total.system + seconds(1) + seconds(3)};
}

double KernelShare::update() {
  const std::optional<Seconds> now = read();
  if (!now) return share_;
  const double system = now->system - start_.system;
  const double user = now->user - start_.user;
  if (system >= 0 && user >= 0 && system + user > 0) share_ = system / (system + user);
  return share_;
}

EarlierChildren::EarlierChildren(pid_t process) {
  constexpr size_t kMostChildren = 1000;
  std::vector<pid_t> family;
  add_children(process, family);
  for (size_t index = 0; index < std::min(family.size(), kMostChildren); ++index) {
    add_children(family[index], family);
    Child child;
    if (clock_getcpuclockid(family[index], &child.clock) == 0) children_.push_back(child);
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
