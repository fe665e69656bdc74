#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "libop/events/definition.h"

// All that is asked of libpfm4. Any PMU of this architecture works, present or not. The first call
// sets environment variables for a moment, so make it before starting threads.
namespace op::pfm {

struct NativeEvent {
  std::string pmu;
  std::string name;
  std::string description;
  uint64_t code = 0;
  UnitMasks masks;
};

struct Config {
  uint64_t config = 0;
  uint64_t config1 = 0;
};

// A kind of core that libpfm4 finds in this machine.
struct DetectedPmu {
  std::string name;
  std::optional<uint32_t> kernel_type;  // the kernel's PMU that libpfm4 would open it on
};

std::vector<DetectedPmu> detected_core_pmus();
bool has_pmu(const std::string& pmu);
bool has_code(const std::string& pmu, uint64_t code);
bool is_arm(const std::string& pmu);

// Empty if libpfm4 does not have the PMU.
std::vector<std::string> event_names(const std::string& pmu);
std::optional<NativeEvent> find_event(const std::string& pmu, const std::string& name);
std::optional<Config> encode(const NativeEvent& event, const UnitMasks& masks);

}  // namespace op::pfm
