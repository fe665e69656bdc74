#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "libop/events/cpu/cpu_table.h"
#include "libop/events/definition.h"
#include "libop/events/sysfs_pmus.h"

// A CPU's own events: libpfm4's, and those that its table adds.
namespace op {

// One kind of core in a machine.
struct CoreType {
  CpuModel model;
  std::optional<SysfsPmu> pmu;  // only if the machine has several kinds
};

std::vector<std::string> cpu_event_names(const CpuModel& model);

// It is encoded for each of `cores` that has it.
std::optional<EventDefinition> find_cpu_event(const std::vector<CoreType>& cores,
                                              std::string_view name);

}  // namespace op
