#include "daemon/sources/recorder_settings.h"

#include "libop/perf/event_open.h"

namespace op {

TrialOpen trial_for(Scope scope) {
  return scope == Scope::system ? try_cpu_wide_event : try_event;
}

std::vector<Event> select_sampling_events(const std::vector<std::string>& lists, Scope scope,
                                          const Notify& notify) {
  return EventCatalog().select(lists, EventUse::sampling, trial_for(scope), notify);
}

}  // namespace op
