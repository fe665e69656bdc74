#pragma once

#include <absl/container/flat_hash_map.h>

#include <memory>
#include <string>
#include <tuple>
#include <utility>
#include <vector>

#include "daemon/record/system/live_binary.h"
#include "daemon/sources/record_clock.h"
#include "libop/perf/records.h"

namespace op {

// Opens the very file that a process mapped, once for all the processes that map it.
class BinaryCache {
 public:
  explicit BinaryCache(const RecordClock& clock) : clock_(clock) {}

  std::shared_ptr<Binary> open(const MappingRecord& mapping, uint64_t time_ns);

  // Whether open() has had to look for a file since this was last asked.
  bool take_new_file() { return std::exchange(has_new_file_, false); }

  // Gives the binaries that samples may have needed, and lets go of those no longer mapped.
  std::vector<std::shared_ptr<Binary>> sweep();

 private:
  using Device = std::pair<uint32_t, uint32_t>;
  struct Entry {
    std::shared_ptr<LiveBinary> binary;
    uint64_t checked_ns = 0;  // it is good for any mapping made before this
  };

  UniqueFd find_file(const MappingRecord& mapping, const std::string& path, uint64_t time_ns);

  const RecordClock& clock_;
  absl::flat_hash_map<std::tuple<Device, uint64_t, std::string>, Entry> entries_;
  std::vector<std::shared_ptr<LiveBinary>> superseded_;
  // A process that sees each file system. A container's short commands are gone before their
  // records are read, but their files can be reached through its longer-lived processes.
  absl::flat_hash_map<Device, int32_t> witnesses_;
  std::shared_ptr<LiveBinary> vdso_;
  std::shared_ptr<Binary> narrow_vdso_;
  bool has_new_file_ = false;
};

}  // namespace op
