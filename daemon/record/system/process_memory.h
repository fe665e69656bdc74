#pragma once

#include <string>
#include <vector>

#include "daemon/collect/processes/system_provider.h"

namespace op {

// These read /proc/PID/mem, which takes the right to trace the process, and do not stop it.

struct LoadedCopy {
  bool was_readable = false;
  std::string bytes;  // empty if it is no binary
};

// Rebuilds the binary behind `mapping` from `regions`, all that the process maps of that file. Of
// what is writable, only the dynamic section is read.
LoadedCopy copy_loaded_binary(const MappingRecord& mapping,
                              const std::vector<ProcessSnapshot::Region>& regions);

// SystemProvider::find_moved_code
std::vector<Mapping> find_code_in_memory(int32_t tid, const Mapping& covered);

}  // namespace op
