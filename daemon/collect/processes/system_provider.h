#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "daemon/collect/processes/address_space.h"
#include "libop/base/task_records.h"

namespace op {

// A process that was running before its records began.
struct ProcessSnapshot {
  struct Thread {
    int32_t tid = 0;
    std::string name;
  };
  struct Region {
    MappingRecord mapping;  // without its path, which is kept beside it
    std::string path;
    bool is_program = false;  // the file that the process executed
    bool is_shared = false;   // what one process writes there, the others see
  };

  struct Fork {
    int32_t parent_pid = 0;
    uint64_t time_ns = 0;  // not too early
  };

  std::vector<Thread> threads;  // those still running
  std::vector<Region> regions;  // the executable ones
  std::optional<Fork> fork;     // if it runs what its parent, which is still there, was running
};

// Everything that the collector needs from outside its records: /proc and images.
class SystemProvider {
 public:
  virtual ~SystemProvider() = default;

  // The file or vdso behind a user mapping made at `time_ns`; null if the file holds machine
  // code but no binary. Anonymous memory does not come here. Giving the same object for the same
  // file lets processes share its frames.
  virtual std::shared_ptr<Binary> open_binary(const MappingRecord& mapping, uint64_t time_ns) = 0;

  // The kernel or module at `address`, or null for [unknown]; valid until the next call. If the
  // image's path is kNoVmlinux, every offset in it becomes 0.
  virtual const Mapping* find_kernel_mapping(RuntimeAddress address, uint64_t time_ns) = 0;

  // Where the kernel's function of this name and size begins.
  virtual std::optional<RuntimeAddress> find_kernel_function(std::string_view /*name*/,
                                                             uint64_t /*size*/) {
    return std::nullopt;
  }

  // What a process has at `address` now, for code that no file holds. Empty if it cannot be read.
  virtual std::string read_code(int32_t /*pid*/, RuntimeAddress /*address*/, size_t /*size*/) {
    return {};
  }

  // Asked when a record names a process that none has announced.
  virtual std::optional<ProcessSnapshot> read_process(int32_t /*pid*/) { return std::nullopt; }

  // Other memory has been mapped over `covered`. Gives the parts where that holds the same code.
  virtual std::vector<Mapping> find_moved_code(int32_t /*tid*/, const Mapping& /*covered*/) {
    return {};
  }
};

}  // namespace op
