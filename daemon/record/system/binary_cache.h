#pragma once

#include <absl/container/flat_hash_map.h>

#include <memory>
#include <optional>
#include <set>
#include <string>
#include <tuple>
#include <utility>
#include <vector>

#include "daemon/record/system/elf_layout.h"
#include "daemon/record/system/file_finder.h"
#include "daemon/record/system/live_binary.h"
#include "daemon/sources/record_clock.h"
#include "libop/perf/records.h"

namespace op {

// Opens the very file that a process mapped, once for all the processes that map it.
class BinaryCache {
 public:
  explicit BinaryCache(const RecordClock& clock) : clock_(clock) {}

  // SystemProvider::open_binary
  std::shared_ptr<Binary> open(const MappingRecord& mapping, uint64_t time_ns);

  // Whether open() has had to look for a file since this was last asked.
  bool take_new_file() { return std::exchange(has_new_file_, false); }

  // Gives the binaries that samples may have needed, and lets go of those no longer mapped.
  std::vector<std::shared_ptr<Binary>> sweep();

 private:
  struct Entry {
    std::shared_ptr<LiveBinary> file;
    uint64_t checked_ns = 0;  // it is good for any mapping made before this
    bool is_binary = true;    // as far as is known
    std::optional<ElfLayout> layout;
    MappingRecord first_mapping;
    std::vector<std::shared_ptr<LiveBinary>> members;  // binaries further into the file
    std::set<uint64_t> offsets_without_member;
  };

  bool is_good_for(Entry& entry, const MappingRecord& mapping, uint64_t time_ns);
  Entry find(const MappingRecord& mapping, uint64_t time_ns);
  static std::shared_ptr<Binary> member_for(Entry& entry, const MappingRecord& mapping);

  const RecordClock& clock_;
  FileFinder finder_;
  // By device, inode and path.
  absl::flat_hash_map<std::tuple<uint32_t, uint32_t, uint64_t, std::string>, Entry> entries_;
  std::vector<std::shared_ptr<LiveBinary>> superseded_;
  std::shared_ptr<LiveBinary> vdso_;
  std::shared_ptr<Binary> narrow_vdso_;
  bool has_new_file_ = false;
};

}  // namespace op
