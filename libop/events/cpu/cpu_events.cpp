#include "libop/events/cpu/cpu_events.h"

#include <absl/strings/ascii.h>
#include <fnmatch.h>

#include <algorithm>

#include "libop/base/text.h"
#include "libop/events/cpu/native_masks.h"
#include "libop/events/cpu/pfm.h"
#include "libop/events/generic_events.h"

namespace op {
namespace {

const CpuTable::Alias* find_alias(const std::vector<CpuTable::Alias>& aliases,
                                  std::string_view name) {
  for (const CpuTable::Alias& alias : aliases) {
    if (same_name(alias.name, name)) return &alias;
  }
  return nullptr;
}

// `target` is [PMU::]EVENT[:MASK...]. Masks that it names are part of the event.
std::optional<EventDefinition> native_definition(const CoreType& core, std::string target,
                                                 std::string_view name) {
  std::string pmu = core.model.pmu;
  if (const size_t end = target.find("::"); end != std::string::npos) {
    pmu = target.substr(0, end);
    target.erase(0, end + 2);
  }
  const std::vector<std::string> words = split(target, ':');
  auto native = words.empty() ? std::nullopt : pfm::find_event(pmu, words[0]);
  if (!native) return std::nullopt;
  const UnitMasks uncorrected = correct_mask_values(*native, *core.model.table);
  mark_default_masks(*native, *core.model.table, name);

  UnitMasks fixed;
  for (size_t i = 1; i < words.size(); ++i) fixed.push_back({.name = words[i]});
  const auto encode = [native = *native, fixed, core](const UnitMasks& chosen) {
    const auto codes = encode_masks(*core.model.table, native, fixed.empty() ? chosen : fixed);
    if (!codes) return std::vector<Encoding>{};
    Encoding encoding =
        core.pmu ? core.pmu->encoding(codes->config) : make_encoding(PERF_TYPE_RAW, codes->config);
    encoding.attr.config1 = codes->config1;
    return std::vector{encoding};
  };
  // On Intel the code of an architectural event includes its mask.
  const bool is_wide = pfm::is_arm(pmu) || pmu.starts_with("amd");
  return EventDefinition{{.description = native->description,
                          .code = is_wide ? native->code : native->code & 0xff,
                          .needs_pmu = true},
                         fixed.empty() ? native->masks : UnitMasks{},
                         encode,
                         fixed.empty() ? uncorrected : UnitMasks{}};
}

std::optional<EventDefinition> alias_definition(const CoreType& core,
                                                const CpuTable::Alias& alias) {
  if (auto native = native_definition(core, alias.target, alias.name)) return native;
  return find_portable_event(alias.target,
                             core.pmu ? std::vector{*core.pmu} : std::vector<SysfsPmu>{});
}

std::optional<EventDefinition> define_on_core(const CoreType& core, std::string_view name) {
  const CpuTable& table = *core.model.table;
  const CpuTable::Alias* alias = find_alias(table.events, name);
  if (alias == nullptr && name.find(':') != std::string_view::npos) return std::nullopt;
  auto definition =
      alias ? alias_definition(core, *alias) : native_definition(core, std::string(name), name);
  if (!definition) {
    alias = find_alias(table.fallbacks, name);
    if (alias != nullptr) definition = alias_definition(core, *alias);
  }
  if (!definition) return std::nullopt;

  Event& event = definition->event;
  event.name = alias ? alias->name : absl::AsciiStrToUpper(std::string(name));
  if (alias != nullptr && !alias->description.empty()) event.description = alias->description;
  event.is_clock = same_name(name, table.cycles);
  event.count = 100'000;
  event.min_count = 500;
  for (const CpuTable::Counts& counts : table.counts) {
    if (fnmatch(counts.pattern.c_str(), event.name.c_str(), FNM_CASEFOLD) != 0) continue;
    event.count = counts.usual;
    event.min_count = counts.minimum;
    break;
  }
  return definition;
}

// Core types may name the mask for the whole event differently. But a type's only mask is its
// default for want of another, and need not mean what the other type's does.
bool defaults_agree(const EventDefinition& a, const EventDefinition& b) {
  if (a.needs_mask() || b.needs_mask()) return false;
  const auto is_whole_or_shared = [](const UnitMasks& own, const UnitMasks& other) {
    return own.size() != 1 || other.empty() || own[0].name == "ANY" || own[0].name == "ALL" ||
           find_mask(default_masks(other), own[0].name) != nullptr;
  };
  return is_whole_or_shared(a.masks, b.masks) && is_whole_or_shared(b.masks, a.masks);
}

// One core type's own masks of those names, if it has them all.
std::optional<UnitMasks> masks_named_like(const UnitMasks& chosen, const UnitMasks& own) {
  UnitMasks masks;
  for (const UnitMask& wanted : chosen) {
    const UnitMask* mask = find_mask(own, wanted.name);
    if (mask == nullptr) return std::nullopt;
    masks.push_back(*mask);
  }
  return masks;
}

// It has the masks of every core type, and the default of the first that has masks.
EventDefinition combine_core_types(const std::vector<EventDefinition>& types) {
  EventDefinition combined{.event = types.front().event};
  const bool has_default = std::all_of(types.begin(), types.end(), [&](const EventDefinition& one) {
    return defaults_agree(types.front(), one);
  });
  for (const EventDefinition& type : types) {
    const bool gives_default = has_default && combined.masks.empty();
    for (UnitMask mask : type.masks) {
      mask.is_default &= gives_default;
      if (find_mask(combined.masks, mask.name) == nullptr) combined.masks.push_back(mask);
    }
  }
  combined.encode = [types, usual = default_masks(combined.masks)](const UnitMasks& chosen) {
    const bool is_usual = chosen.size() == usual.size() && masks_named_like(chosen, usual);
    std::vector<Encoding> encodings;
    for (const EventDefinition& type : types) {
      const auto own = is_usual ? default_masks(type.masks) : masks_named_like(chosen, type.masks);
      if (!own) continue;
      for (Encoding& encoding : type.encode(*own)) encodings.push_back(std::move(encoding));
    }
    return encodings;
  };
  return combined;
}

}  // namespace

std::vector<std::string> cpu_event_names(const CpuModel& model) {
  std::vector<std::string> names;
  const auto add = [&](const std::string& name) {
    const auto is_same = [&](const std::string& other) { return same_name(name, other); };
    if (std::none_of(names.begin(), names.end(), is_same)) names.push_back(name);
  };
  add(model.table->cycles);
  for (const CpuTable::Alias& alias : model.table->events) add(alias.name);
  for (const CpuTable::Alias& alias : model.table->fallbacks) add(alias.name);
  for (const std::string& name : pfm::event_names(model.pmu)) add(absl::AsciiStrToUpper(name));
  return names;
}

std::optional<EventDefinition> find_cpu_event(const std::vector<CoreType>& cores,
                                              std::string_view name) {
  std::vector<EventDefinition> found;
  for (const CoreType& core : cores) {
    if (auto definition = define_on_core(core, name)) found.push_back(std::move(*definition));
  }
  if (found.empty()) return std::nullopt;
  return found.size() == 1 ? found.front() : combine_core_types(found);
}

}  // namespace op
