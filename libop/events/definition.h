#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "libop/events/event.h"

namespace op {

struct UnitMask {
  std::string name;
  std::string description;
  uint64_t value = 0;
  bool is_default = false;
  bool is_literal = false;  // the value goes to the CPU as it is, whatever a table says of the name
};
using UnitMasks = std::vector<UnitMask>;

UnitMasks default_masks(const UnitMasks& masks);
const UnitMask* find_mask(const UnitMasks& masks, std::string_view name);

// An event as its source knows it, before a specification picks masks, count and modes.
struct EventDefinition {
  Event event;  // with the default count, and no encodings
  UnitMasks masks;
  // Gives nothing if the masks do not go together.
  std::function<std::vector<Encoding>(const UnitMasks& chosen)> encode;
  // libpfm4's values for masks that a table corrects. Scripts and settings hold these numbers.
  UnitMasks unlisted_masks;

  // No mask stands for the whole event, so its bare name would count something arbitrary.
  bool needs_mask() const { return !masks.empty() && default_masks(masks).empty(); }
};

Encoding make_encoding(uint32_t type, uint64_t config);

// For an event without masks.
EventDefinition fixed_definition(Event event, std::vector<Encoding> encodings);

// Event and mask names ignore case.
bool same_name(std::string_view a, std::string_view b);

}  // namespace op
