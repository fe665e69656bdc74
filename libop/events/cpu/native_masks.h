#pragma once

#include <optional>
#include <string_view>

#include "libop/events/cpu/cpu_table.h"
#include "libop/events/cpu/pfm.h"

// The masks of libpfm4's events, as a CPU's table corrects and completes them.
namespace op {

// Nothing if the masks do not go together.
std::optional<pfm::Config> encode_masks(const CpuTable& table, const pfm::NativeEvent& native,
                                        const UnitMasks& masks);

// Gives each mask its right value, and returns the ones that this changed, as they were.
UnitMasks correct_mask_values(pfm::NativeEvent& native, const CpuTable& table);

// Marks the masks that the bare `name` stands for: none, if no choice means what it says.
void mark_default_masks(pfm::NativeEvent& native, const CpuTable& table, std::string_view name);

}  // namespace op
