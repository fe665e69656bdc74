#include "libop/events/definition.h"

#include <strings.h>

namespace op {

UnitMasks default_masks(const UnitMasks& masks) {
  UnitMasks chosen = masks;
  std::erase_if(chosen, [](const UnitMask& mask) { return !mask.is_default; });
  return chosen;
}

const UnitMask* find_mask(const UnitMasks& masks, std::string_view name) {
  for (const UnitMask& mask : masks) {
    if (same_name(mask.name, name)) return &mask;
  }
  return nullptr;
}

Encoding make_encoding(uint32_t type, uint64_t config) {
  Encoding encoding;
  encoding.attr.size = sizeof(encoding.attr);
  encoding.attr.type = type;
  encoding.attr.config = config;
  return encoding;
}

EventDefinition fixed_definition(Event event, std::vector<Encoding> encodings) {
  return {std::move(event), {}, [all = std::move(encodings)](const UnitMasks&) { return all; }};
}

bool same_name(std::string_view a, std::string_view b) {
  return a.size() == b.size() && (a.empty() || strncasecmp(a.data(), b.data(), a.size()) == 0);
}

}  // namespace op
