#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "libop/base/files/files.h"

namespace op {

// What tells one kind of core from another.
struct CpuSignature {
  std::string vendor;   // "GenuineIntel", or an Arm implementer such as "0x41"
  uint32_t family = 0;  // 0 on Arm
  uint32_t model = 0;   // the part number on Arm
  uint32_t stepping = 0;

  bool operator==(const CpuSignature&) const = default;
};

// One processor's entry in /proc/cpuinfo.
struct Processor {
  int number = 0;
  CpuSignature signature;
  std::string model_name;
  double mhz = 0;
};

std::vector<Processor> parse_cpuinfo(std::string_view text);
Processor first_processor(const Path& root);

// The CPU as a session's heading describes it.
struct CpuInfo {
  std::string type;   // OProfile's short name: "x86-64/hammer"
  std::string name;   // its printed name: "AMD64 processors"
  std::string model;  // the vendor's own name for it; may be empty
  double mhz = 0;     // 0 if unknown
};

// Cheap: it needs neither libpfm4 nor a PMU. `root` holds proc/ and sys/.
CpuInfo this_cpu(const Path& root = "/");

}  // namespace op
