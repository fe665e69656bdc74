#include "libop/events/listing.h"

#include <algorithm>
#include <bit>
#include <cstring>

#include "libop/base/text.h"
#include "libop/events/sources.h"
#include "libop/events/tracepoints.h"
#include "libop/events/unit_masks.h"

namespace op {
namespace {

constexpr size_t kListingWidth = 99;

bool mentions(const std::string& text, const std::string& word) {
  return strcasestr(text.c_str(), word.c_str()) != nullptr;
}

bool mentions(const EventDefinition& definition, const std::string& word) {
  return mentions(definition.event.name, word) || mentions(definition.event.description, word) ||
         std::any_of(definition.masks.begin(), definition.masks.end(), [&](const UnitMask& mask) {
           return mentions(mask.name, word) || mentions(mask.description, word);
         });
}

bool masks_combine(const EventDefinition& definition) {
  UnitMasks bits = definition.masks;
  std::erase_if(bits, [](const UnitMask& mask) { return !std::has_single_bit(mask.value); });
  return bits.size() > 1 && !definition.encode(bits).empty();
}

std::optional<EventListing::Entry> listing_entry(const EventDefinition& definition) {
  // Some masks need a further parameter, such as a latency threshold.
  UnitMasks usable = definition.masks;
  std::erase_if(usable, [&](const UnitMask& mask) { return definition.encode({mask}).empty(); });
  const bool needs_mask = definition.needs_mask();
  if (needs_mask && usable.empty()) return std::nullopt;
  try {
    return EventListing::Entry{choose_unit_mask(definition, needs_mask ? usable[0].name : ""),
                               usable, masks_combine(definition), needs_mask};
  } catch (const Error&) {
    return std::nullopt;
  }
}

// One paragraph after a tab.
std::string wrap_listing_text(const std::string& text, size_t hanging_indent) {
  std::string out = "\t";
  size_t column = 8;
  bool is_first_word = true;
  for (const std::string& word : split(text, ' ')) {
    if (!is_first_word && column + 1 + word.size() > kListingWidth) {
      out += "\n" + std::string(hanging_indent, ' ');
      column = hanging_indent;
    } else if (!is_first_word) {
      out += ' ';
      ++column;
    }
    out += word;
    column += word.size();
    is_first_word = false;
  }
  return out + "\n";
}

std::string default_mask_text(const EventListing::Entry& entry) {
  if (entry.needs_mask) return "none";
  const Event& event = entry.event;
  return event.unit_mask_name.empty() ? fmt::format("{:#x}", event.unit_mask)
                                      : event.unit_mask_name;
}

std::string format_listing_entry(const EventListing::Entry& entry) {
  const Event& event = entry.event;
  std::string out = event.name + ": (counter: all)\n";
  // The minimum stays on one line, for scripts.
  std::string text =
      wrap_listing_text(fmt::format("{} (min\vcount:\v{})", event.description, event.min_count), 8);
  std::replace(text.begin(), text.end(), '\v', ' ');
  out += text;
  if (entry.masks.empty()) return out;
  out += fmt::format("\tUnit masks (default {})\n\t----------\n", default_mask_text(entry));
  for (const UnitMask& mask : entry.masks) {
    out += wrap_listing_text(
        fmt::format("0x{:02x}: (name={}) {}", mask.value, mask.name, mask.description), 14);
  }
  return out;
}

}  // namespace

EventListing collect_events(const EventCatalog& catalog, const TrialOpen& trial,
                            std::string_view word_view) {
  const EventSources& sources = catalog.sources();
  const std::string word(word_view);
  const auto works = [&](const Event& event) {
    return !sources.is_this_machine() || catalog.why_uncountable(event, trial).empty();
  };
  EventListing listing{catalog.cpu().name, sources.table().manual, sources.table().counters};
  if (!works(catalog.resolve("CYCLES", EventUse::counting))) {
    listing.note = fmt::format(
        "This machine has no hardware performance counters (no PMU), as is usual in a virtual\n"
        "machine. The events below need none; `ophelp -c {}` lists the CPU's own.",
        catalog.cpu().type);
  } else if (sources.needs_newer_libpfm()) {
    listing.note += "\nThe installed libpfm4 does not know this CPU; a newer one adds its events.";
  }

  for (const std::string& name : sources.names()) {
    const auto definition = sources.find(name);
    if (!definition || !mentions(*definition, word)) continue;
    auto entry = listing_entry(*definition);
    if (entry && works(entry->event)) listing.entries.push_back(std::move(*entry));
  }
  if (word.empty() || !sources.is_this_machine()) return listing;
  // They are not tried: closing a tracepoint takes the kernel tens of milliseconds.
  for (const std::string& name : tracepoint_names(sources.root())) {
    const auto definition = mentions(name, word) ? sources.find(name) : std::nullopt;
    if (definition) listing.entries.push_back({choose_unit_mask(*definition, "")});
  }
  return listing;
}

std::string listing_title(const EventListing& listing) {
  return fmt::format("oprofile: available events for CPU type \"{}\"", listing.cpu_name);
}

std::string format_listing(const EventListing& listing) {
  std::string out = fmt::format(
      "{}\n\n{}\n"
      "A unit mask is given by number, with several ORed together, or by name, with several\n"
      "joined by '+'. Where two masks share a number, only the name tells them apart.\n\n",
      listing_title(listing), listing.note);
  for (const EventListing::Entry& entry : listing.entries) out += format_listing_entry(entry);
  return out;
}

std::string describe_encodings(const Event& event) {
  std::string out;
  for (const Encoding& encoding : event.encodings) {
    const perf_event_attr attr = encoding.attr;
    out += fmt::format("{}{}: type={} config={:#x}", out.empty() ? "" : "\n", event.name, attr.type,
                       attr.config);
    if (attr.config1 != 0) out += fmt::format(" config1={:#x}", attr.config1);
    if (attr.config2 != 0) out += fmt::format(" config2={:#x}", attr.config2);
    if (attr.sample_period != 0) out += fmt::format(" period={}", attr.sample_period);
    out += fmt::format(" kernel={:d} user={:d}", event.kernel, event.user);
    if (!encoding.pmu.empty()) out += " pmu=" + encoding.pmu;
  }
  return out;
}

std::string list_events(const EventCatalog& catalog, const TrialOpen& trial) {
  return format_listing(collect_events(catalog, trial));
}

}  // namespace op
