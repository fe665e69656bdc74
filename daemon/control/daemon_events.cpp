#include "daemon/control/daemon_events.h"

#include <absl/strings/ascii.h>

#include <algorithm>

#include "libop/base/clock.h"
#include "libop/base/text.h"
#include "libop/perf/event_open.h"

namespace op {
namespace {

// Not from the clock speed of the moment: every start must add to the same column.
constexpr uint64_t kCyclesPerSample = 3'000'000;

}  // namespace

std::vector<Event> daemon_events(const EventCatalog& catalog, std::vector<std::string> specs,
                                 const Notify& notify) {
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

bool has_clocks_default_count(const std::string& spec) {
  const std::vector<std::string> fields = split(spec, ':');
  if (fields.size() < 2 || std::ranges::any_of(spec, absl::ascii_isspace)) return false;
  const bool is_timer = fields[0] == "CPU_CLOCK" || fields[0] == "TASK_CLOCK";
  return parse_number<uint64_t>(fields[1]) == (is_timer ? kMillisecondNs : kCyclesPerSample);
}

std::vector<std::string> full_specs(const std::vector<Event>& events) {
  std::vector<std::string> specs;
  specs.reserve(events.size());
  for (const Event& event : events) specs.push_back(event.full_spec());
  return specs;
}

}  // namespace op
