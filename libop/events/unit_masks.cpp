#include "libop/events/unit_masks.h"

#include <algorithm>
#include <bit>

#include "libop/base/error.h"
#include "libop/base/text.h"

namespace op {
namespace {

uint64_t mask_union(const UnitMasks& masks) {
  uint64_t value = 0;
  for (const UnitMask& mask : masks) value |= mask.value;
  return value;
}

// The mask of that value, else the fewest that OR to it. Scripts write 0 for "whatever is usual".
std::optional<UnitMasks> masks_by_number(const UnitMasks& masks, uint64_t number) {
  const UnitMasks usual = default_masks(masks);
  if (!usual.empty() && (number == mask_union(usual) || (number == 0 && usual.size() > 1))) {
    return usual;
  }
  for (const UnitMask& mask : masks) {
    if (mask.value == number) return UnitMasks{mask};
  }
  if (number == 0) return usual;

  UnitMasks widest_first = masks;
  std::stable_sort(widest_first.begin(), widest_first.end(), [](const auto& a, const auto& b) {
    return std::popcount(a.value) > std::popcount(b.value);
  });
  UnitMasks chosen;
  for (const UnitMask& mask : widest_first) {
    if ((mask.value & ~number) == 0 && (mask.value & ~mask_union(chosen)) != 0) {
      chosen.push_back(mask);
    }
  }
  if (mask_union(chosen) == number) return chosen;

  // Intel's manuals number a mask without the threshold that goes with it.
  chosen = masks;
  std::erase_if(chosen, [&](const UnitMask& mask) { return (mask.value & 0xff) != number; });
  if (chosen.empty()) return std::nullopt;
  const auto is_different = [&](const UnitMask& mask) { return mask.value != chosen[0].value; };
  if (std::any_of(chosen.begin(), chosen.end(), is_different)) return std::nullopt;
  return UnitMasks{chosen[0]};
}

std::optional<UnitMasks> masks_by_number(const EventDefinition& definition, uint64_t number) {
  auto listed = masks_by_number(definition.masks, number);
  if (definition.unlisted_masks.empty() || (listed && !definition.encode(*listed).empty())) {
    return listed;
  }
  UnitMasks all = definition.masks;
  all.insert(all.end(), definition.unlisted_masks.begin(), definition.unlisted_masks.end());
  return masks_by_number(all, number);
}

std::string mask_advice(const EventDefinition& definition, std::string_view word) {
  if (definition.masks.empty()) return "It has no unit masks: give 0.";
  std::vector<std::string> names;
  std::string all;
  for (const UnitMask& mask : definition.masks) {
    names.push_back(mask.name);
    all += fmt::format("{}{} ({:#x})", all.empty() ? "" : ", ", mask.name, mask.value);
  }
  const auto guess = word.empty() ? std::nullopt : nearest(word, names);
  return guess ? fmt::format("Did you mean {}?", *guess) : fmt::format("Its masks are {}.", all);
}

UnitMasks masks_by_name(const EventDefinition& definition, std::string_view names) {
  UnitMasks chosen;
  for (const std::string& name : split(names, '+')) {
    const UnitMask* mask = find_mask(definition.masks, name);
    if (mask == nullptr) {
      throw Error(fmt::format("Cannot find unit mask {} for {}\n{}", printable(name),
                              definition.event.name, mask_advice(definition, name)))
          .verbatim();
    }
    chosen.push_back(*mask);
  }
  return chosen;
}

// Intel's architectural events have a mask built in, which OProfile's users spell out.
bool is_built_in_mask(const EventDefinition& definition, uint64_t number) {
  if (!definition.masks.empty() || !definition.event.needs_pmu) return false;
  const std::vector<Encoding> encodings = definition.encode({});
  return !encodings.empty() && encodings[0].attr.type != PERF_TYPE_HW_CACHE &&
         (encodings[0].attr.config >> 8 & 0xff) == number;
}

bool number_selects(const EventDefinition& definition, const Event& event) {
  const auto masks = masks_by_number(definition, event.unit_mask);
  const std::vector<Encoding> encodings =
      masks ? definition.encode(*masks) : std::vector<Encoding>{};
  return std::equal(encodings.begin(), encodings.end(), event.encodings.begin(),
                    event.encodings.end(), [](const Encoding& a, const Encoding& b) {
                      return a.pmu == b.pmu && a.attr.config == b.attr.config &&
                             a.attr.config1 == b.attr.config1;
                    });
}

[[noreturn]] void ask_for_mask(const EventDefinition& definition, bool zero_was_given) {
  const std::string& name = definition.event.name;
  throw Error(fmt::format("{1}Event {0} needs a unit mask: its name does not say what to count.\n"
                          "Write {0}::MASK, or {0}:MASK for ocount. {2}",
                          name,
                          zero_was_given ? "Invalid unit mask 0x0 for event " + name + "\n" : "",
                          mask_advice(definition, "")))
      .verbatim();
}

}  // namespace

Event choose_unit_mask(const EventDefinition& definition, std::string_view mask) {
  const auto number = parse_decimal_or_hex(mask);
  std::optional<UnitMasks> chosen;
  if (mask.empty() || (number && is_built_in_mask(definition, *number))) {
    chosen = default_masks(definition.masks);
  } else {
    chosen = number ? masks_by_number(definition, *number) : masks_by_name(definition, mask);
  }
  if (chosen && chosen->empty() && definition.needs_mask()) ask_for_mask(definition, !mask.empty());

  Event event = definition.event;
  event.unit_mask = chosen ? mask_union(*chosen) : number.value_or(0);
  if (chosen) event.encodings = definition.encode(*chosen);
  if (event.encodings.empty()) {
    throw Error(fmt::format("Invalid unit mask {:#x} for event {}\n{}", event.unit_mask, event.name,
                            chosen ? "The CPU cannot count that combination of masks."
                                   : mask_advice(definition, "")))
        .verbatim();
  }
  if (chosen->empty()) return event;

  event.unit_mask_description = chosen->size() == 1 ? chosen->at(0).description : "multiple flags";
  if (!number_selects(definition, event)) {
    for (const UnitMask& one : *chosen) {
      event.unit_mask_name += (event.unit_mask_name.empty() ? "" : "+") + one.name;
    }
  }
  // A mask can turn cycles into a slower reference clock, or into something else altogether.
  event.is_clock &= event.unit_mask == mask_union(default_masks(definition.masks));
  return event;
}

}  // namespace op
