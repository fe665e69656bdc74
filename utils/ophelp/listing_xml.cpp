#include "utils/ophelp/listing_xml.h"

#include <pugixml.hpp>
#include <sstream>

namespace op {
namespace {

// Eclipse reads masks as 32-bit integers.
bool fits_xml_mask(uint64_t value) {
  return value <= INT32_MAX;
}

void append_masks(pugi::xml_node event, const EventListing::Entry& entry) {
  UnitMasks masks = entry.masks;
  std::erase_if(masks, [](const UnitMask& mask) { return !fits_xml_mask(mask.value); });
  if (masks.empty()) return;
  pugi::xml_node list = event.append_child("unit_masks");
  const uint64_t usual = entry.needs_mask ? 0 : entry.event.unit_mask;
  list.append_attribute("default") = fits_xml_mask(usual) ? usual : 0;
  list.append_attribute("category") = masks.size() == 1     ? "mandatory"
                                      : entry.masks_combine ? "bitmask"
                                                            : "exclusive";
  for (const UnitMask& mask : masks) {
    pugi::xml_node node = list.append_child("unit_mask");
    node.append_attribute("name") = mask.name.c_str();
    node.append_attribute("mask") = mask.value;
    node.append_attribute("desc") = mask.description.c_str();
  }
}

}  // namespace

std::string format_listing_xml(const EventListing& listing) {
  pugi::xml_document document;
  pugi::xml_node root = document.append_child("help_events");
  root.append_attribute("schemaversion") = "2.0";
  pugi::xml_node header = root.append_child("header");
  header.append_attribute("title") = listing_title(listing).c_str();
  header.append_attribute("doc") = listing.note.c_str();
  for (const EventListing::Entry& entry : listing.entries) {
    pugi::xml_node event = root.append_child("event");
    event.append_attribute("event_name") = entry.event.name.c_str();
    event.append_attribute("desc") = entry.event.description.c_str();
    event.append_attribute("counter_mask") = (1U << listing.counters) - 1;
    event.append_attribute("min_count") = entry.event.min_count;
    append_masks(event, entry);
  }
  std::ostringstream out;
  document.save(out, "  ", pugi::format_indent | pugi::format_no_declaration);
  return out.str();
}

}  // namespace op
