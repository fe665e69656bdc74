#pragma once

#include <gmock/gmock.h>
#include <linux/hw_breakpoint.h>
#include <linux/perf_event.h>
#include <sys/syscall.h>
#include <sys/utsname.h>

#include <cstdio>
#include <map>
#include <sstream>

#include "libop/base/text.h"
#include "tests/support/command.h"
#include "tests/support/paths.h"

namespace op::test {

using testing::HasSubstr;
using testing::Not;
using Tallies = std::map<std::string, uint64_t>;

inline constexpr uint64_t kFibCalls = 21'891;

inline size_t breakpoints_of_cpu() {
  perf_event_attr attr{.type = PERF_TYPE_BREAKPOINT, .size = sizeof(attr)};
  attr.bp_type = HW_BREAKPOINT_X;
  attr.bp_addr = 0x10000;
  attr.bp_len = kIsX86 ? sizeof(long) : 4;
  attr.exclude_kernel = 1;
  std::vector<UniqueFd> events;
  do {
    events.emplace_back(static_cast<int>(syscall(SYS_perf_event_open, &attr, 0, -1, -1, 0)));
  } while (events.back() && events.size() < 100);
  return events.size() - 1;
}

inline bool kernel_links_uprobes() {
  utsname names{};
  uname(&names);
  std::pair version(0, 0);
  char dot = 0;
  std::istringstream(names.release) >> version.first >> dot >> version.second;
  return version >= std::pair(6, 6) && exists(Path("/sys/bus/event_source/devices/uprobe"));
}

// As root, which has uprobes, or as an ordinary user, who has breakpoints.
class CountedRun : public testing::Test {
 protected:
  virtual bool is_root() const { return true; }

  void SetUp() override {
    SKIP_UNLESS_SAMPLING(!is_root());
    SKIP_UNLESS(breakpoints_of_cpu() >= 4, processor, "it takes four hardware breakpoints");
    if (!is_root()) return;
    SKIP_UNLESS_ROOT();
    SKIP_UNLESS(kernel_links_uprobes(), kernel, "it takes Linux 6.6 with uprobes");
  }

  RunOptions as_user() const { return {.directory = dir_.path(), .unprivileged = !is_root()}; }

  std::string build(const std::string& source, Words flags = {"-O0"},
                    const std::string& name = "program") const {
    flags.insert(flags.end(), {"-g", "-pthread"});
    return compile("calls/" + source, dir_ / name, flags);
  }

  static Words operf(Words arguments) {
    arguments.insert(arguments.begin(), tool("operf"));
    return arguments;
  }
  Result record(const Words& arguments) const {
    Result result = run(operf(arguments), as_user());
    EXPECT_EQ(result.status, 0) << result;
    return result;
  }
  Result report(const std::string& name, Words arguments) const {
    arguments.insert(arguments.begin(), tool(name));
    Result result = run(arguments, as_user());
    EXPECT_EQ(result.status, 0) << result;
    return result;
  }

  static Words words_of(const std::string& line) { return split(line, ' '); }

  // From `opreport -l`, by mangled name.
  Tallies calls() const {
    Tallies tallies;
    for (const auto& line : split(report("opreport", {"-ln", "-Dnone", "event:CALLS"}).out, '\n')) {
      tallies[words_of(line).back()] += std::stoull(line);
    }
    return tallies;
  }

  // From the callers in `opreport -c`, as "CALLER>CALLEE".
  Tallies arcs() const {
    Tallies tallies;
    Tallies callers;
    bool is_past_row = false;
    for (const auto& line : split(report("opreport", {"-cn", "-Dnone", "event:CALLS"}).out, '\n')) {
      if (line.starts_with("---")) {
        is_past_row = false;
      } else if (!line.starts_with(' ')) {
        for (const auto& [caller, count] : std::exchange(callers, {})) {
          if (count != 0) tallies[caller + ">" + words_of(line).back()] += count;
        }
        is_past_row = true;
      } else if (!is_past_row) {
        callers[words_of(line).back()] += std::stoull(line);
      }
    }
    return tallies;
  }

  TempDir dir_;
};

}  // namespace op::test
