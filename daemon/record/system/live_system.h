#pragma once

#include "daemon/collect/processes/system_provider.h"
#include "daemon/record/system/binary_cache.h"
#include "daemon/record/system/kernel_images.h"
#include "daemon/record/system/kernel_namer.h"
#include "daemon/record/system/process_memory.h"
#include "daemon/sources/proc/process_maps.h"
#include "daemon/sources/proc/task_memory.h"

namespace op {

// Answers the collector from the machine that it runs on.
class LiveSystem final : public SystemProvider {
 public:
  LiveSystem(const RecordClock& clock, const KernelImages::Settings& kernel)
      : binaries_(clock), kernel_(kernel) {}

  std::shared_ptr<Binary> open_binary(const MappingRecord& mapping, uint64_t time_ns) override {
    return binaries_.open(mapping, time_ns);
  }
  const Mapping* find_kernel_mapping(RuntimeAddress address, uint64_t time_ns) override {
    return kernel_.find(address, time_ns);
  }
  std::optional<RuntimeAddress> find_kernel_function(std::string_view name,
                                                     uint64_t size) override {
    return kernel_names_.find_function(name, size);
  }
  std::string read_code(int32_t pid, RuntimeAddress address, size_t size) override {
    std::string bytes(size, '\0');
    bytes.resize(copy_from_task(pid, address.value, bytes.data(), size));
    return bytes;
  }
  std::optional<ProcessSnapshot> read_process(int32_t pid) override {
    return snapshot_process(pid);
  }
  std::vector<Mapping> find_moved_code(int32_t tid, const Mapping& covered) override {
    return find_code_in_memory(tid, covered);
  }

  BinaryCache& binaries() { return binaries_; }
  KernelImages& kernel() { return kernel_; }

 private:
  BinaryCache binaries_;
  KernelImages kernel_;
  KernelNamer kernel_names_;
};

}  // namespace op
