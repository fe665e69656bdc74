#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "daemon/collect/processes/system_provider.h"

namespace op {

// The executable mappings in the text of /proc/PID/maps, as their records would be.
std::vector<ProcessSnapshot::Region> parse_code_maps(std::string_view text);

// All the mappings of a task, executable or not; none if it has ended.
std::vector<ProcessSnapshot::Region> read_maps(int32_t tid);

// Nothing if the process has ended.
std::optional<ProcessSnapshot> snapshot_process(int32_t pid);

}  // namespace op
