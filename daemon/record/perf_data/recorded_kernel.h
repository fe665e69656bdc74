#pragma once

#include <string>
#include <vector>

#include "daemon/collect/processes/address_space.h"
#include "daemon/record/perf_data/header.h"
#include "daemon/record/system/kernel_namer.h"
#include "daemon/record/system/running_kernel.h"
#include "libop/perf/records.h"

namespace op {

// The kernel and modules of a recording. A perf.data has no names for them, and this machine's are
// used only for what is provably the same build.
class RecordedKernel {
 public:
  // `header` must outlive it. `root` holds the running kernel's proc/ and sys/.
  explicit RecordedKernel(const PerfDataHeader& header, Path root = "/");

  // One of the kernel-mode mappings that perf writes at the start.
  void add(const MappingRecord& record);
  const Mapping* find(RuntimeAddress address) const;

  // Whether the recording was made under the kernel build that runs now.
  bool is_running() const { return is_running_; }
  void add_names(Batch& batch) { namer_.name(batch); }

 private:
  void add_kernel(const MappingRecord& record);
  void add_module(const MappingRecord& record);
  std::string build_id_of(const MappingRecord& record, std::string_view path) const;
  bool is_this_boot(RuntimeAddress recorded_base, RuntimeAddress running_base) const;

  const PerfDataHeader& header_;
  Path root_;
  KernelNamer namer_;
  Mapping kernel_;
  AddressSpace modules_;  // apart, since an old perf lets the kernel's range cover them
  std::vector<LoadedModule> loaded_modules_;  // if it is running
  bool is_running_ = false;
  bool is_this_boot_ = false;
};

}  // namespace op
