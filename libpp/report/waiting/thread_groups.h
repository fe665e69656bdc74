#pragma once

#include <map>
#include <string>
#include <vector>

#include "libpp/report/shaping/own_callers.h"
#include "libpp/report/waiting/activity.h"

namespace op {

// Time that went to one activity in one of the program's functions.
struct TimeSpent {
  std::string_view activity;  // Activity::word()
  const Function* function = nullptr;
  uint64_t ns = 0;
};

// One thread, or several of one program that have like names and start in the same function.
struct ThreadGroup {
  std::string name;  // "worker-*" if they differ; not yet `printable`
  size_t threads = 0;
  bool is_main = false;
  bool is_idle = false;
  uint64_t total_ns = 0;
  std::map<std::string_view, uint64_t> ns_by_state;  // by Activity::state_or_wait()
  TimeSpent mostly;
};

// The first answer about a wall-clock profile. It points into the selection.
struct ThreadSummary {
  uint64_t elapsed_ns = 0;  // in all its runs
  size_t runs = 0;
  size_t processes = 0;
  size_t threads = 0;
  std::vector<ThreadGroup> groups;  // a lone process's main thread, the rest by time, the idle
  std::vector<TimeSpent> places;    // of all that is not folded as idle, by time
};

// `selection` was shaped with Ending::examined.
ThreadSummary summarize_threads(const Selection& selection, OwnCallers& callers, bool finds_idle);

}  // namespace op
