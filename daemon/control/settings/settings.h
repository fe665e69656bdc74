#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "libop/session/session_info.h"

namespace op {

inline constexpr char kVmlinuxNone[] = "none";

// What opcontrol sets and the daemon runs with. For the numbers, 0 is "off" or "the default".
struct DaemonSettings {
  std::string session_dir = "/var/lib/oprofile";
  std::vector<std::string> events;  // none: the default event
  // Those of them whose COUNT nobody gave, so that it need only hold on average.
  std::vector<std::string> default_counts;
  DimensionSet separation;
  std::string vmlinux;              // a path, kVmlinuxNone, or empty for /proc/kallsyms
  std::vector<std::string> images;  // none: every image
  uint32_t buffer_size = 0;
  uint32_t buffer_watershed = 0;
  uint32_t cpu_buffer_size = 0;
  uint32_t callgraph_depth = 0;
  std::string kernel_range;
  uint64_t max_bytes = 0;
  bool python = false;

  bool operator==(const DaemonSettings&) const = default;
};

// KEY=value lines in the shell's syntax, since scripts source the file. Unknown keys are passed
// over. Throws on a value that makes no sense.
DaemonSettings parse_daemonrc(std::string_view text);
std::string format_daemonrc(const DaemonSettings& settings);

// The lines that `opcontrol --status` prints about them.
std::string describe(const DaemonSettings& settings);

}  // namespace op
