#pragma once

#include <poll.h>

#include <memory>
#include <string_view>
#include <vector>

#include "daemon/sources/source.h"
#include "libop/perf/records.h"

namespace op {

// Records WALL_CLOCK: every moment of every thread. The kernel's source owns it, opens its event,
// and hands it that event's samples and switch records, in time order with what processes do.
class WallClock {
 public:
  struct Settings {
    MetricId metric = 0;
    uint64_t tick_ns = 0;  // between the samples of a running thread, and between looks
    Architecture machine = Architecture::x86_64;
    bool wants_kernel = false;
  };

  WallClock(const SourceContext& context, const Settings& settings);
  ~WallClock();

  // Call it while the event is on: after turning it on, and before turning it off.
  void set_sampling(bool on);
  void add_descriptors(std::vector<pollfd>& descriptors) const;

  // Before the collector hears of it.
  void follow(const Record& record, Collector& collector);
  void take_switch(uint64_t time_ns, const SwitchRecord& record, Collector& collector);
  // False if the sample was recalled.
  bool take_sample(const Sample& sample, Collector& collector);
  // Records are missing from some time after this.
  void lose_track(uint64_t since_ns, Collector& collector);

  // As those of Source.
  void finish_pass(uint64_t horizon_ns, Collector& collector);
  void maintain(Collector& collector);
  void settle(Collector& collector);

 private:
  class State;
  std::unique_ptr<State> state_;
};

}  // namespace op
