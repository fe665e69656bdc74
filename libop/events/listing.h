#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "libop/events/catalog.h"
#include "libop/events/definition.h"

namespace op {

struct EventListing {
  struct Entry {
    Event event;  // with its default count, and its default mask or else its first
    UnitMasks masks;
    bool masks_combine = false;
    bool needs_mask = false;
  };

  std::string cpu_name;
  std::string note;  // where to read more, or that there are no hardware counters
  unsigned counters = 0;
  std::vector<Entry> entries;
};

// The events that this machine can count, or all of a CPU that was chosen by type. `word` keeps
// those that mention it, and brings tracepoints in.
EventListing collect_events(const EventCatalog& catalog, const TrialOpen& trial,
                            std::string_view word = {});

std::string listing_title(const EventListing& listing);
std::string format_listing(const EventListing& listing);

// What the kernel is asked for: a line for each PMU, with no final newline.
std::string describe_encodings(const Event& event);

// What `ophelp` and `opcontrol --list-events` print.
std::string list_events(const EventCatalog& catalog, const TrialOpen& trial);

}  // namespace op
