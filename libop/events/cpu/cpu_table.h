#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "libop/events/cpu/cpu_info.h"

namespace op {

// One entry of events/. doc/events.md describes the format.
struct CpuTable {
  // Processors that the table covers, and libpfm4's name for their PMU (empty if it has none).
  struct Model {
    std::string pmu;
    std::string kernel_pmu;                        // one core type of a hybrid CPU; empty: any
    std::string vendor;                            // a glob
    std::vector<int> families, models, steppings;  // empty: any

    bool matches(const CpuSignature& cpu, std::string_view core_pmu) const;
  };
  struct Alias {
    std::string name;
    std::string target;
    std::string description;  // empty: the target's own
  };
  struct DefaultMask {
    std::string pattern;
    std::vector<std::string> choices;  // the first that the event has
  };
  // The right code for a mask that libpfm4 has wrong.
  struct Correction {
    std::string event;
    std::string mask;  // empty for an event without masks
    uint64_t config = 0;
    uint64_t config1 = 0;
  };
  struct Counts {
    std::string pattern;
    uint64_t usual = 0;
    uint64_t minimum = 0;
  };

  std::string type;
  std::string name;
  std::string manual;
  std::string cycles;
  unsigned counters = 0;
  bool masks_are_bit_positions = false;
  // In these the first match wins.
  std::vector<Model> models;
  std::vector<Alias> events;
  std::vector<Alias> fallbacks;  // for names that nothing else defines
  std::vector<DefaultMask> default_masks;
  std::vector<std::string> nibble_events;  // their mask is two numbers of four bits
  std::vector<Correction> corrections;
  std::vector<Counts> counts;
};

// A table together with the libpfm4 PMU that serves one of its models.
struct CpuModel {
  const CpuTable* table = nullptr;
  std::string pmu;
};

class CpuTables {
 public:
  // Throws, naming the line, if `text` is malformed.
  explicit CpuTables(std::string_view text);
  static const CpuTables& built_in();

  const std::vector<CpuTable>& all() const { return tables_; }
  // The most specific match. The built-in tables have one for any CPU.
  // `core_pmu` is the kernel's name for one core type of a hybrid CPU.
  CpuModel recognise(const CpuSignature& cpu, std::string_view core_pmu = {}) const;
  CpuModel by_type(std::string_view type) const;

 private:
  std::vector<CpuTable> tables_;
};

}  // namespace op
