// libFuzzer's way into the target that FUZZ_TARGET names. tests/fuzz/run.sh drives it.
#include <sys/time.h>

#include <csignal>
#include <cstdlib>

#include "libop/base/files/files.h"
#include "libop/base/program/program.h"
#include "libop/base/text.h"
#include "tests/fuzz/targets/targets.h"

namespace {

const op::fuzz::Target* chosen = nullptr;

std::string_view setting(const char* name) {
  const char* value = std::getenv(name);
  return value != nullptr ? value : "";
}

void write_seeds(const op::Path& folder) {
  int number = 0;
  for (const std::string& seed : chosen->seeds()) {
    op::write_file(folder / fmt::format("seed-{}", ++number), seed);
  }
}

// libFuzzer's own limit is on the wall clock, which means little on a busy machine.
void stop_after_cpu_time(time_t seconds) {
  std::signal(SIGPROF, [](int) { std::raise(SIGUSR1); });
  const itimerval timer{.it_value = {.tv_sec = seconds}};
  setitimer(ITIMER_PROF, &timer, nullptr);
}

}  // namespace

extern "C" int LLVMFuzzerInitialize(int*, char***) {
  for (const op::fuzz::Target* target : op::fuzz::kTargets) {
    if (target->name == setting("FUZZ_TARGET")) chosen = target;
  }
  if (chosen == nullptr) {
    for (const op::fuzz::Target* target : op::fuzz::kTargets) {
      op::print_result(fmt::format("{}\n", target->name));
    }
    std::exit(setting("FUZZ_TARGET").empty() ? 0 : 1);
  }
  if (!setting("FUZZ_SEEDS").empty()) write_seeds(setting("FUZZ_SEEDS"));
  stop_after_cpu_time(op::parse_number<time_t>(setting("FUZZ_SECONDS")).value_or(0));
  return 0;
}

extern "C" int LLVMFuzzerTestOneInput(const char* data, size_t size) {
  chosen->parse({data, size});
  return 0;
}
