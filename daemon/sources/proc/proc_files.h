#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "daemon/collect/processes/system_provider.h"

namespace op {

// The executable mappings in the text of /proc/PID/maps, as their records would be.
std::vector<ProcessSnapshot::Region> parse_maps(std::string_view text);

// All the mappings of a task, executable or not; none if it has ended.
std::vector<ProcessSnapshot::Region> read_maps(int32_t tid);

// Nothing if the process has ended.
std::optional<ProcessSnapshot> snapshot_process(int32_t pid);

struct LoadedModule {
  std::string name;
  RuntimeAddress start;
  uint64_t size = 0;
};

// Those in the text of /proc/modules whose address is not hidden, in ascending order.
std::vector<LoadedModule> parse_modules(std::string_view text);

}  // namespace op
