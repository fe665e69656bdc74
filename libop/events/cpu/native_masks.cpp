#include "libop/events/cpu/native_masks.h"

#include <fnmatch.h>

#include <algorithm>
#include <bit>

#include "libop/base/text.h"

namespace op {
namespace {

const CpuTable::Correction* find_correction(const CpuTable& table, const pfm::NativeEvent& native,
                                            const UnitMask& mask) {
  if (mask.is_literal) return nullptr;
  for (const CpuTable::Correction& right : table.corrections) {
    if (!same_name(right.mask, mask.name)) continue;
    const bool names_pmu = right.event.find("::") != std::string::npos;
    if (same_name(right.event, names_pmu ? native.pmu + "::" + native.name : native.name)) {
      return &right;
    }
  }
  return nullptr;
}

std::optional<pfm::Config> encode_corrected(const CpuTable& table, const pfm::NativeEvent& native,
                                            const UnitMasks& masks) {
  if (masks.size() <= 1) {
    const auto* right = find_correction(table, native, masks.empty() ? UnitMask{} : masks[0]);
    if (right != nullptr) return pfm::Config{right->config, right->config1};
  }
  const auto codes = pfm::encode(native, masks);
  // libpfm4's combination stands only if it has all the right bits of each corrected mask.
  const auto is_lost = [&](const UnitMask& mask) {
    const auto* right = find_correction(table, native, mask);
    return right != nullptr &&
           ((right->config & ~codes->config) != 0 || right->config1 != codes->config1);
  };
  if (!codes || std::any_of(masks.begin(), masks.end(), is_lost)) return std::nullopt;
  return codes;
}

// Whether the OR of the masks counts what each of them does.
bool masks_add_up(const CpuTable& table, const pfm::NativeEvent& native, const UnitMasks& masks) {
  if (std::count(table.nibble_events.begin(), table.nibble_events.end(), native.name) > 0) {
    return masks.size() == 2 && (masks[0].value < 0x10) != (masks[1].value < 0x10);
  }
  return std::all_of(masks.begin(), masks.end(),
                     [](const UnitMask& mask) { return std::has_single_bit(mask.value); });
}

// libpfm4 refuses to combine most of Intel's masks, but the hardware takes any OR of their bits.
std::optional<pfm::Config> encode_ored(const CpuTable& table, const pfm::NativeEvent& native,
                                       const UnitMasks& masks) {
  constexpr uint64_t kMaskField = 0xff00;
  if (!masks_add_up(table, native, masks)) return std::nullopt;
  std::optional<pfm::Config> sum;
  for (const UnitMask& mask : masks) {
    const auto one = encode_corrected(table, native, {mask});
    if (!one || (one->config & kMaskField) >> 8 != mask.value) return std::nullopt;
    if (!sum) sum = one;
    if (((sum->config ^ one->config) & ~kMaskField) != 0 || sum->config1 != one->config1) {
      return std::nullopt;
    }
    sum->config |= one->config;
  }
  return sum;
}

// A choice is names joined by '+', or '*' for one-bit masks that make up all the others. Empty if
// the event does not have them.
UnitMasks masks_of_choice(const UnitMasks& masks, const std::string& choice) {
  UnitMasks chosen;
  if (choice == "*") {
    uint64_t bits = 0;
    for (const UnitMask& mask : masks) {
      if (!std::has_single_bit(mask.value) || (bits & mask.value) != 0) continue;
      bits |= mask.value;
      chosen.push_back(mask);
    }
    const auto is_covered = [&](const UnitMask& mask) { return (mask.value & ~bits) == 0; };
    return std::all_of(masks.begin(), masks.end(), is_covered) ? chosen : UnitMasks{};
  }
  for (const std::string& name : split(choice, '+')) {
    const UnitMask* mask = find_mask(masks, name);
    if (mask == nullptr) return {};
    chosen.push_back(*mask);
  }
  return chosen;
}

// Unset if the table has no opinion, and empty if it demands a mask.
std::optional<UnitMasks> default_from_table(const pfm::NativeEvent& native, const CpuTable& table,
                                            const std::string& name) {
  for (const CpuTable::DefaultMask& line : table.default_masks) {
    if (fnmatch(line.pattern.c_str(), name.c_str(), FNM_CASEFOLD) != 0) continue;
    for (const std::string& choice : line.choices) {
      if (choice == "-") return UnitMasks{};
      UnitMasks chosen = masks_of_choice(native.masks, choice);
      if (!chosen.empty() && encode_masks(table, native, chosen)) return chosen;
    }
  }
  return std::nullopt;
}

// The defaults of the OFFCORE_RESPONSE events include some that exclude each other.
UnitMasks default_from_libpfm(const pfm::NativeEvent& native) {
  UnitMasks usual = default_masks(native.masks);
  if (usual.size() < 2 || pfm::encode(native, usual)) return usual;
  UnitMasks agreeing;
  for (const UnitMask& mask : usual) {
    agreeing.push_back(mask);
    if (!pfm::encode(native, agreeing)) agreeing.pop_back();
  }
  return agreeing;
}

// A mask whose name says that it is the whole event, or the only one that there is.
UnitMasks evident_default(const UnitMasks& masks) {
  for (const char* name : {"ANY", "ALL"}) {
    if (const UnitMask* mask = find_mask(masks, name)) return {*mask};
  }
  const auto is_alias_of_first = [&](const UnitMask& mask) { return mask.value == masks[0].value; };
  if (std::all_of(masks.begin(), masks.end(), is_alias_of_first)) return {masks[0]};
  return {};
}

}  // namespace

std::optional<pfm::Config> encode_masks(const CpuTable& table, const pfm::NativeEvent& native,
                                        const UnitMasks& masks) {
  const auto codes = encode_corrected(table, native, masks);
  return codes ? codes : encode_ored(table, native, masks);
}

UnitMasks correct_mask_values(pfm::NativeEvent& native, const CpuTable& table) {
  UnitMasks before;
  for (UnitMask& mask : native.masks) {
    if (table.masks_are_bit_positions) mask.value = uint64_t{1} << (mask.value & 63);
    const CpuTable::Correction* right = find_correction(table, native, mask);
    if (right == nullptr) continue;
    const auto wrong = pfm::encode(native, {mask});
    if (wrong && wrong->config == right->config) continue;  // only config1 is corrected
    const uint64_t value = right->config >> 8;
    // Intel's manuals give the low byte alone, and that must select the corrected mask.
    if (mask.value != value && mask.value != (value & 0xff)) {
      before.push_back({.name = mask.name,
                        .description = mask.description,
                        .value = mask.value,
                        .is_literal = true});
    }
    mask.value = value;
  }
  return before;
}

void mark_default_masks(pfm::NativeEvent& native, const CpuTable& table, std::string_view name) {
  if (native.masks.empty()) return;
  std::optional<UnitMasks> usual = default_from_table(native, table, std::string(name));
  if (!usual) {
    usual = default_from_libpfm(native);
    if (usual->empty()) usual = evident_default(native.masks);
  }
  for (UnitMask& mask : native.masks) mask.is_default = find_mask(*usual, mask.name) != nullptr;
}

}  // namespace op
