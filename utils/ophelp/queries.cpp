#include "utils/ophelp/queries.h"

#include <algorithm>

#include "libop/base/text.h"
#include "libop/events/listing.h"
#include "libop/events/sources.h"
#include "libop/perf/event_open.h"

namespace op {
namespace {

Event only_event(const EventCatalog& catalog, const std::vector<std::string>& specs) {
  const std::vector<Event> events = catalog.resolve_all(specs, EventUse::sampling);
  if (events.size() > 1) fail("give exactly one event");
  return events[0];
}

}  // namespace

std::string cpu_type_list() {
  std::string out;
  for (const CpuTable& table : CpuTables::built_in().all()) {
    if (EventSources({&table, table.models[0].pmu}).is_known_to_libpfm()) {
      out += fmt::format("{:24}{}\n", table.type, table.name);
    }
  }
  return out;
}

std::string default_event_line(const EventCatalog& catalog) {
  const Event event = catalog.sources().is_this_machine()
                          ? catalog.default_event(EventUse::sampling, try_event, {})
                          : catalog.cycles_event(EventUse::sampling);
  return fmt::format("{}:{}:0:1:1\n", event.name, event.count);
}

std::string event_code_line(const EventCatalog& catalog, const std::string& name) {
  const auto definition = catalog.sources().find(name);
  if (!definition) {
    throw Error(
        fmt::format("No such event \"{}\"\n{}", printable(name), catalog.advice_on_unknown(name)))
        .verbatim();
  }
  return fmt::format("{}\n", definition->event.code);
}

std::string unit_mask_line(const EventCatalog& catalog, const std::vector<std::string>& specs) {
  const Event event = only_event(catalog, specs);
  return (event.unit_mask_name.empty() ? std::to_string(event.unit_mask) : event.unit_mask_name) +
         "\n";
}

std::string extra_mask_line(const EventCatalog& catalog, const std::vector<std::string>& specs) {
  // The edge, any-thread, invert and threshold fields of an x86 event select register.
  constexpr uint64_t kModifierBits = 0xffa40000;
  const Event event = only_event(catalog, specs);
  const perf_event_attr& attr = event.encodings[0].attr;
  const bool has_modifiers =
      attr.type == PERF_TYPE_RAW && !catalog.sources().table().masks_are_bit_positions;
  return fmt::format("{}\n", has_modifiers ? attr.config & kModifierBits : 0);
}

std::string counter_assignment(const EventCatalog& catalog, const std::vector<std::string>& specs) {
  const std::vector<Event> events =
      catalog.sources().is_this_machine() && !specs.empty()
          ? catalog.select(specs, EventUse::sampling, try_event_either_way, {})
          : catalog.resolve_all(specs, EventUse::sampling);
  const auto needed = static_cast<unsigned>(
      std::count_if(events.begin(), events.end(), [](const Event& e) { return e.needs_pmu; }));
  if (const unsigned counters = catalog.sources().table().counters; needed > counters) {
    throw Error(fmt::format("Not enough hardware counters. Need {} counters but only has {}.",
                            needed, counters))
        .verbatim();
  }
  // The kernel assigns the real ones. Events that need none are numbered after those that do.
  std::string out;
  unsigned next_hardware = 0;
  unsigned next_other = needed;
  for (const Event& event : events) {
    out += fmt::format("{} ", event.needs_pmu ? next_hardware++ : next_other++);
  }
  return out + "\n";
}

std::string encoding_lines(const EventCatalog& catalog, const std::vector<std::string>& specs) {
  std::string out;
  for (const Event& event : catalog.resolve_all(specs, EventUse::sampling)) {
    out += describe_encodings(event) + "\n";
  }
  return out;
}

}  // namespace op
