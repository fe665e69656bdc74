#include "daemon/control/daemon_events.h"

#include <algorithm>

#include "libop/base/clock.h"
#include "libop/perf/event_open.h"

namespace op {

std::vector<Event> daemon_events(const EventCatalog& catalog, std::vector<std::string> specs,
                                 const Notify& notify) {
  // Not from the clock speed of the moment: every start must add to the same column.
  constexpr uint64_t kCyclesPerSample = 3'000'000;
  for (std::string& spec : specs) {
    if (spec == "default")
      spec = catalog.default_event(EventUse::sampling, try_cpu_wide_event, notify).name;
  }
  std::vector<Event> events = catalog.select(specs, EventUse::sampling, try_cpu_wide_event, notify);
  for (Event& event : events) {
    if (event.count_given || !event.is_clock) continue;
    event.set_count(event.unit == "nanoseconds" ? kMillisecondNs : kCyclesPerSample);
  }
  return events;
}

std::vector<std::string> specs_with_default_count(std::vector<Event> events) {
  std::erase_if(events, [](const Event& event) { return event.count_given || !event.is_clock; });
  return full_specs(events);
}

std::vector<std::string> full_specs(const std::vector<Event>& events) {
  std::vector<std::string> specs;
  specs.reserve(events.size());
  for (const Event& event : events) specs.push_back(event.full_spec());
  return specs;
}

}  // namespace op
