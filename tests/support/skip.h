#pragma once

#include <string>
#include <string_view>

namespace op::test {

// The outside conditions that a test may skip for. Find out whether one holds from the kernel or
// another program, never from the code under test.
enum class Need {
  program,         // an installed program
  toolchain,       // a feature of the compiler, binutils or perf
  gprof2dot,       // a release that still reads OProfile's reports; Debian has none
  reference_data,  // the folder `shared` beside the checkout
  root,
  sampling,     // permission to use perf_event_open, for the process or the whole system
  namespaces,   // permission to make them
  environment,  // pseudo-terminals, a password entry, a public temporary directory
  pmu,          // hardware counters that are free to use
  no_pmu,
  processor,  // an architecture, or a number of CPUs
  kernel,     // a version, build option, sysctl or resource limit
  unsanitized_code,
};

// Marks the test as skipped. If OPROFILE_TESTS_MAY_LACK is set, and `need` is not among its
// blank-separated names, marks it as failed instead.
void skip_for_lack_of(Need need, std::string_view detail);

bool is_installed(std::string_view program);
// Why this user cannot sample their own programs here; empty if they can.
std::string why_sampling_fails(bool unprivileged = false);
bool may_sample_cpus();
bool kernel_counts_cycles();
bool kernel_samples_cycles();

#ifdef __x86_64__
inline constexpr bool kIsX86 = true;
#else
inline constexpr bool kIsX86 = false;
#endif

}  // namespace op::test

// The only way to skip: SKIP_UNLESS(CPU_COUNT(&cpus) > 1, processor, "it takes two CPUs").
#define SKIP_UNLESS(holds, need, detail) \
  if (!(holds)) return op::test::skip_for_lack_of(op::test::Need::need, detail)

#define SKIP_UNLESS_INSTALLED(name) \
  SKIP_UNLESS(op::test::is_installed(name), program, std::string(name) + " is not installed")
#define SKIP_UNLESS_ROOT() SKIP_UNLESS(geteuid() == 0, root, "only root may do this")
#define SKIP_UNLESS_SAMPLING(...)                                          \
  SKIP_UNLESS(op::test::why_sampling_fails(__VA_ARGS__).empty(), sampling, \
              op::test::why_sampling_fails(__VA_ARGS__))
#define SKIP_UNLESS_SAMPLING_CPUS() \
  SKIP_UNLESS(op::test::may_sample_cpus(), sampling, "this user may not watch whole CPUs")
#define SKIP_UNLESS_X86() SKIP_UNLESS(op::test::kIsX86, processor, "it takes x86-64")
