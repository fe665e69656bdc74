#pragma once

#include <map>
#include <string>

#include "libop/session/metrics/waiting.h"
#include "libop/session/profile_builder.h"
#include "tests/support/command.h"
#include "tests/support/paths.h"

namespace op::test {

// One stretch of one thread's life.
struct Stretch {
  int32_t tid = 100;  // the main thread's
  uint64_t begin_ms = 0;
  uint64_t end_ms = 0;
  Words stack;       // outermost first; a name that starts with "c:" is the C library's
  std::string wait;  // or "running", "runnable", or empty for another metric
  std::string lock;
  std::string lock_kind;
  int32_t holder = 0;
  uint64_t weight_millions = 0;  // of nanoseconds or bytes; 0 fills the stretch
};

// A wall-clock session of one process, "server". Its names are saved, so it needs no binary.
class ScriptedThreads {
 public:
  void add(const Stretch& stretch);
  // Writes what was added. The session before it becomes `previous`.
  void record(const std::string& target = "./server",
              const Metric& metric = wall_clock_metric(1'000'000));

  std::string path(std::string_view name) const { return directory_ / name; }
  Result run_tool(const std::string& program, const Words& arguments) const;
  std::string report(const Words& arguments) const;  // opreport's output

 private:
  TempDir directory_;
  ProfileBuilder builder_;
  std::map<std::string, uint64_t> offsets_;
};

}  // namespace op::test
