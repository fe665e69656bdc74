#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "libop/base/files/files.h"
#include "libop/events/definition.h"

namespace op {

// A directory of /sys/bus/event_source/devices.
struct SysfsPmu {
  Path directory;
  std::string name;
  uint32_t type = 0;
  std::vector<int> cpus;
  bool is_core = false;
  bool system_wide_only = false;

  Encoding encoding(uint64_t config) const;
};

std::vector<SysfsPmu> read_sysfs_pmus(const Path& root);

// Whether an Arm core has the event of that code. The hardware counts 0 for one that it lacks, and
// the kernel lists only those that the architecture numbers.
enum class CodeSupport { present, absent, unknown };
bool is_arm_core(const SysfsPmu& pmu);
CodeSupport arm_code_support(const SysfsPmu& pmu, uint64_t code);

// Each as "PMU/EVENT/".
std::vector<std::string> sysfs_event_names(const std::vector<SysfsPmu>& pmus);

// "PMU/EVENT/", "PMU/event=0x3c,umask=1/", "PMU//", or a bare EVENT of every PMU that lists it.
std::optional<EventDefinition> find_sysfs_event(const std::vector<SysfsPmu>& pmus,
                                                std::string_view name);

}  // namespace op
