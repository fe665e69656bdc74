#include "tests/support/skip.h"

#include <fmt/core.h>
#include <gtest/gtest.h>
#include <linux/perf_event.h>
#include <sched.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <cstdlib>
#include <cstring>
#include <map>

#include "libop/base/text.h"
#include "tests/support/command.h"

namespace op::test {
namespace {

std::string name_of(Need need) {
  static const std::map<Need, std::string> names = {{Need::program, "program"},
                                                    {Need::toolchain, "toolchain"},
                                                    {Need::gprof2dot, "gprof2dot"},
                                                    {Need::reference_data, "reference_data"},
                                                    {Need::root, "root"},
                                                    {Need::sampling, "sampling"},
                                                    {Need::namespaces, "namespaces"},
                                                    {Need::environment, "environment"},
                                                    {Need::pmu, "pmu"},
                                                    {Need::no_pmu, "no_pmu"},
                                                    {Need::processor, "processor"},
                                                    {Need::kernel, "kernel"},
                                                    {Need::unsanitized_code, "unsanitized_code"}};
  return names.at(need);
}

struct Trial {
  perf_type_id type = PERF_TYPE_SOFTWARE;  // its first event: the CPU clock, or cycles
  uint64_t period = 0;
  bool whole_cpu = false;
};

bool event_opens(const Trial& trial) {
  perf_event_attr attr{};
  attr.size = sizeof attr;
  attr.type = trial.type;
  attr.sample_period = trial.period;
  attr.exclude_kernel = 1;
  const pid_t task = trial.whole_cpu ? -1 : 0;
  const int cpu = trial.whole_cpu ? sched_getcpu() : -1;
  const UniqueFd event(static_cast<int>(syscall(SYS_perf_event_open, &attr, task, cpu, -1, 0)));
  return static_cast<bool>(event);
}

}  // namespace

void skip_for_lack_of(Need need, std::string_view detail) {
  const std::string name = name_of(need);
  if (const char* expected = std::getenv("OPROFILE_TESTS_MAY_LACK")) {
    if (std::ranges::count(split(expected, ' '), name) == 0) {
      FAIL() << "Needs " << name << ", which OPROFILE_TESTS_MAY_LACK does not list: " << detail;
    }
  }
  GTEST_SKIP() << "Needs " << name << ": " << detail;
}

bool is_installed(std::string_view program) {
  const char* search_path = std::getenv("PATH");
  for (const std::string& directory : split(search_path != nullptr ? search_path : "", ':')) {
    if (access((Path(directory) / program).c_str(), X_OK) == 0) return true;
  }
  return false;
}

std::string why_sampling_fails(bool unprivileged) {
  const pid_t child = fork();
  if (child == 0) {
    if (unprivileged) become_nobody();
    _exit(event_opens({}) ? 0 : errno);
  }
  int status = 0;
  waitpid(child, &status, 0);
  if (status == 0) return {};
  return fmt::format("the kernel refuses perf_event_open: {}", std::strerror(WEXITSTATUS(status)));
}

bool may_sample_cpus() {
  return event_opens({.whole_cpu = true});
}

bool kernel_counts_cycles() {
  return event_opens({.type = PERF_TYPE_HARDWARE});
}

bool kernel_samples_cycles() {
  return event_opens({.type = PERF_TYPE_HARDWARE, .period = 1'000'000});
}

}  // namespace op::test
