#include "daemon/sources/recorder_settings.h"

#include "libop/events/catalog.h"
#include "libop/perf/event_open.h"

namespace op {

std::vector<Event> select_sampling_events(const std::vector<std::string>& lists,
                                          const Notify& notify) {
  return EventCatalog().select(lists, EventUse::sampling, try_event, notify);
}

}  // namespace op
