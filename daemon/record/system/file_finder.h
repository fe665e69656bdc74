#pragma once

#include <absl/container/flat_hash_map.h>

#include <string>
#include <utility>

#include "daemon/collect/processes/system_provider.h"
#include "libop/base/files/unique_fd.h"

namespace op {

// What could be had of the file behind a mapping: at most one of `fd` and `loaded_copy`.
struct MappedFile {
  UniqueFd fd;               // the very file, as it was when it was mapped
  std::string loaded_copy;   // the binary, as far as it is in the process's memory
  bool is_raw_code = false;  // neither is given, but it is known to be no binary
};

// Gets at a mapped file, whether or not it still has a name that we can reach.
class FileFinder {
 public:
  // `mapped_ns` is since the Unix epoch.
  MappedFile find(const MappingRecord& mapping, uint64_t mapped_ns);

  // Call it now and then.
  void sweep();

 private:
  using Device = std::pair<uint32_t, uint32_t>;

  // A process that sees each file system. A container's short commands are gone before their
  // records are read, but their files can be reached through its longer-lived processes.
  absl::flat_hash_map<Device, int32_t> witnesses_;
  // By process. Searching one takes time, and a JIT may make a file for each function.
  absl::flat_hash_map<int32_t, int> searches_for_raw_code_;
};

}  // namespace op
