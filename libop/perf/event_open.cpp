#include "libop/perf/event_open.h"

#include <linux/capability.h>
#include <sys/ioctl.h>
#include <sys/syscall.h>

#include <array>
#include <cerrno>
#include <cstring>

#include "libop/base/error.h"
#include "libop/base/files/files.h"
#include "libop/base/text.h"
#include "libop/perf/tasks.h"

namespace op {
namespace {

template <typename T>
bool read_sysctl(const std::string& name, T& value) {
  const auto text = try_read_file("/proc/sys/kernel/" + name);
  if (text) value = parse_number<T>(trim(*text)).value_or(value);
  return text.has_value();
}

// Capabilities held inside a user namespace count for nothing with perf events.
uint64_t host_capabilities() {
  const auto id_map = try_read_file("/proc/self/uid_map");
  if (id_map && id_map->find("4294967295") == std::string::npos) return 0;
  __user_cap_header_struct header{_LINUX_CAPABILITY_VERSION_3, 0};
  std::array<__user_cap_data_struct, 2> sets{};
  if (syscall(SYS_capget, &header, sets.data()) != 0) return 0;
  return uint64_t{sets[1].effective} << 32 | sets[0].effective;
}

std::string paranoid_advice(std::string_view action, int needed, const PerfPolicy& policy) {
  return fmt::format(
      "you may not {} while kernel.perf_event_paranoid is {}. Run as root, or allow it with "
      "`sudo sysctl kernel.perf_event_paranoid={}`",
      action, policy.paranoid, needed);
}

std::string diagnose_permission(const Refusal& refusal, const PerfPolicy& policy) {
  if (!policy.privileged) {
    if (refusal.task == kEveryTask && !policy.allows_system_wide()) {
      return paranoid_advice("profile the whole system", 0, policy);
    }
    if (refusal.foreign_task) {
      return fmt::format("process {} belongs to another user or is setuid. Run as root",
                         refusal.task);
    }
    if (policy.paranoid > 2) return paranoid_advice("profile anything", 2, policy);
    if (!refusal.attr.exclude_kernel && !policy.allows_kernel()) {
      return paranoid_advice(fmt::format("use {} in the kernel", refusal.event_name), 1, policy);
    }
  }
  if (policy.paranoid > 2) {
    return fmt::format(
        "permission to open {} was refused. While kernel.perf_event_paranoid is {}, CAP_PERFMON "
        "may not be enough: set it to 2, or run with CAP_SYS_ADMIN. Failing that, a seccomp "
        "filter or a security module is the cause",
        refusal.event_name, policy.paranoid);
  }
  return fmt::format(
      "permission to open {} was refused, although kernel.perf_event_paranoid ({}) allows it. A "
      "seccomp filter or a security module is the likely cause; give a container "
      "`--cap-add=PERFMON`",
      refusal.event_name, policy.paranoid);
}

std::string diagnose_unsupported(const Refusal& refusal, const PerfPolicy& policy) {
  const perf_event_attr& attr = refusal.attr;
  if (attr.freq && attr.sample_freq > policy.max_sample_rate_hz) {
    return fmt::format(
        "{} Hz is above kernel.perf_event_max_sample_rate, which is {}. Ask for less, or raise "
        "that setting with sysctl",
        attr.sample_freq, policy.max_sample_rate_hz);
  }
  if (attr.type == PERF_TYPE_SOFTWARE || attr.type == PERF_TYPE_TRACEPOINT) {
    return fmt::format("this kernel does not support {} as it was asked for: {}",
                       refusal.event_name, std::strerror(refusal.error));
  }
  return fmt::format(
      "this machine cannot {} {}: its CPU lacks the event, or it is a virtual machine without "
      "hardware counters. CPU_CLOCK works everywhere, and `ophelp` lists the other events",
      attr.sample_period != 0 ? "sample" : "count", refusal.event_name);
}

}  // namespace

UniqueFd open_event(const perf_event_attr& attr, pid_t task, int cpu, int group_fd) {
  perf_event_attr sized = attr;
  sized.size = sizeof(sized);
  return UniqueFd(static_cast<int>(
      syscall(SYS_perf_event_open, &sized, task, cpu, group_fd, PERF_FLAG_FD_CLOEXEC)));
}

int try_event(const perf_event_attr& attr) {
  return open_event(attr, kThisThread, kAnyCpu) ? 0 : errno;
}

int try_cpu_wide_event(const perf_event_attr& attr) {
  int error = ENODEV;
  for (const int cpu : online_cpus()) {
    error = open_event(attr, kEveryTask, cpu) ? 0 : errno;
    // These say that the CPU is of another core type, or has just gone offline.
    if (error != ENOENT && error != ENODEV) break;
  }
  return error;
}

int try_event_either_way(const perf_event_attr& attr) {
  const int error = try_event(attr);
  return error == EINVAL ? try_cpu_wide_event(attr) : error;
}

perf_event_attr dummy_event() {
  perf_event_attr attr{};
  attr.type = PERF_TYPE_SOFTWARE;
  attr.config = PERF_COUNT_SW_DUMMY;
  attr.disabled = 1;
  attr.exclude_kernel = 1;
  attr.exclude_hv = 1;
  return attr;
}

void enable_event(int fd) {
  if (ioctl(fd, PERF_EVENT_IOC_ENABLE, 0) != 0) fail_errno("enable", "an event");
}

void disable_event(int fd) {
  if (ioctl(fd, PERF_EVENT_IOC_DISABLE, 0) != 0) fail_errno("disable", "an event");
}

PerfPolicy PerfPolicy::current() {
  PerfPolicy policy;
  policy.supported = read_sysctl("perf_event_paranoid", policy.paranoid);
  read_sysctl("perf_event_max_sample_rate", policy.max_sample_rate_hz);
  read_sysctl("perf_event_max_stack", policy.max_stack_frames);
  if (uint64_t kib = 0; read_sysctl("perf_event_mlock_kb", kib)) {
    policy.locked_bytes_per_cpu = kib * 1024;
  }
  const uint64_t capabilities = host_capabilities();
  const auto has = [&](int capability) { return (capabilities >> capability & 1) != 0; };
  policy.privileged = has(CAP_PERFMON) || has(CAP_SYS_ADMIN);
  policy.may_lock_memory = has(CAP_IPC_LOCK);
  return policy;
}

std::string diagnose(const Refusal& refusal, const PerfPolicy& policy) {
  switch (refusal.error) {
    case EACCES:
    case EPERM:
      return diagnose_permission(refusal, policy);
    case ENOENT:
    case ENODEV:
    case EOPNOTSUPP:
    case EINVAL:
      return diagnose_unsupported(refusal, policy);
    case ENOSYS:
      return policy.supported ? "a seccomp filter hides perf_event_open; give a container "
                                "`--cap-add=PERFMON`"
                              : "this kernel has no perf events; it needs CONFIG_PERF_EVENTS";
    case ESRCH:
      return fmt::format("there is no process {}", refusal.task);
    case EMFILE:
      return fmt::format("the limit of {} open files is too low. Raise it with `ulimit -n`",
                         descriptor_limit());
    case EBUSY:
      return fmt::format("another program has the counters that {} needs to itself",
                         refusal.event_name);
    default:
      return fmt::format("cannot open {}: {}", refusal.event_name, std::strerror(refusal.error));
  }
}

void fail_open(std::string_view event_name, const perf_event_attr& attr, pid_t task) {
  const int error = errno;
  throw Error(diagnose({error, event_name, attr, task, task > 0 && is_foreign_process(task)}));
}

}  // namespace op
