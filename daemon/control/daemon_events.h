#pragma once

#include <string>
#include <vector>

#include "libop/base/error.h"
#include "libop/events/catalog.h"

namespace op {

// The events that a daemon with these specifications samples; none, or "default", is the default
// event. Cycles and time without a COUNT get one that gives about 1000 samples a second on each
// busy CPU. Throws if this machine cannot count one of them.
std::vector<Event> daemon_events(const EventCatalog& catalog, std::vector<std::string> specs,
                                 const Notify& notify);

std::vector<std::string> full_specs(const std::vector<Event>& events);
// For DaemonSettings::default_counts.
std::vector<std::string> specs_with_default_count(std::vector<Event> events);
// Whether its COUNT is the one that daemon_events() would give it if it were a clock.
bool has_clocks_default_count(const std::string& spec);

}  // namespace op
