#pragma once

#include <vector>

#include "libop/events/catalog.h"
#include "libop/perf/event_open.h"
#include "pe_counting/count_settings.h"

namespace op {

// The events to count, in the order of their labels and limited to the modes that this user may
// count. Refuses one that was asked for and could only read zero.
std::vector<Event> choose_count_events(const CountSettings& settings, const EventCatalog& catalog,
                                       const PerfPolicy& policy, const TrialOpen& trial,
                                       const Notify& notify);

}  // namespace op
