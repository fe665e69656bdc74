#pragma once

#include <sys/types.h>

#include <vector>

#include "libop/base/files/unique_fd.h"
#include "libop/events/event.h"
#include "pe_counting/count_settings.h"
#include "pe_counting/tally.h"

namespace op {

// One perf_event_open call to make.
struct CounterPlace {
  CounterReading identity;
  const Encoding* encoding = nullptr;
  pid_t task = 0;
  int cpu = 0;
};

// The counters that cover `tasks`, or with no tasks all that runs on `cpus`.
std::vector<CounterPlace> place_counters(const std::vector<Event>& events,
                                         const std::vector<pid_t>& tasks,
                                         const std::vector<int>& cpus, CountRows rows);

// The open counters of one run.
class Counters {
 public:
  // They start at the child's exec.
  static Counters for_child(const std::vector<Event>& events, pid_t child, CountRows rows);
  // They are running when this returns.
  static Counters attach(const std::vector<Event>& events, const CountTarget& target,
                         CountRows rows);

  std::vector<CounterReading> read() const;

 private:
  enum class Start { at_exec, when_enabled };

  void open_all(const std::vector<Event>& events, const std::vector<CounterPlace>& places,
                Start start, bool inherit);

  std::vector<UniqueFd> descriptors_;
  std::vector<CounterReading> identities_;
};

}  // namespace op
