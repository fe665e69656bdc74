#pragma once

#include <map>
#include <memory>
#include <string>
#include <tuple>
#include <vector>

#include "daemon/collect/processes/system_provider.h"
#include "daemon/record/perf_data/recorded_binary.h"
#include "daemon/record/perf_data/recorded_kernel.h"

namespace op {

// Answers the collector from a recording, and never from this machine's /proc.
class RecordedSystem final : public SystemProvider {
 public:
  // Both must outlive it.
  RecordedSystem(const PerfDataHeader& header, const RecordedBinarySearch& search)
      : kernel_(header), recording_{header, kernel_, search} {}

  std::shared_ptr<Binary> open_binary(const MappingRecord& mapping, uint64_t time_ns) override;
  const Mapping* find_kernel_mapping(RuntimeAddress address, uint64_t) override {
    return kernel_.find(address);
  }

  RecordedKernel& kernel() { return kernel_; }
  // The first few that stacks could not be unwound through.
  std::vector<std::string> binaries_missed() const;

 private:
  // The path, build ID, inode and its generation, and whether it is a 32-bit vdso.
  using Key = std::tuple<std::string, std::string, uint64_t, uint64_t, bool>;
  struct Place {
    FileId file;
    bool had_several_files = false;
    std::vector<RecordedBinary*> trusting;  // those that still go by the listed build ID
  };

  void note_place(RecordedBinary& binary, const MappingRecord& mapping);

  RecordedKernel kernel_;
  RecordedBinary::Recording recording_;
  std::map<Key, std::shared_ptr<RecordedBinary>> binaries_;              // null for raw code
  std::map<std::tuple<std::string, uint32_t, uint32_t>, Place> places_;  // by path and device
};

}  // namespace op
