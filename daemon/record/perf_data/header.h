#pragma once

#include <linux/perf_event.h>

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "libop/session/session_info.h"

namespace op {

struct RecordedEvent {
  perf_event_attr attr{};
  std::vector<uint64_t> ids;  // by which its records name it
  std::string name;           // perf's; empty if the file has none
};

// The optional sections that we read, by their bit in the file's header.
enum class PerfFeature : uint64_t {
  build_ids = 2,
  host_name = 3,
  os_release = 4,
  architecture = 6,
  cpu_count = 7,
  cpu_description = 8,
  command_line = 11,
  event_descriptions = 12,
  counters_only = 19,
  sample_times = 21,
  directory = 24,
  clock = 29,
};

// What a perf.data says about itself. The format is in the kernel's
// tools/perf/Documentation/perf.data-file-format.txt. Parts that are malformed are left out.
struct PerfDataHeader {
  std::vector<RecordedEvent> events;
  // By path; raw bytes. Empty for a path that is listed with several, as those of containers are.
  std::map<std::string, std::string, std::less<>> build_ids;
  MachineInfo machine;
  std::vector<std::string> command;
  uint64_t first_sample_time = 0;  // by the records' clock; 0 if unknown
  uint64_t last_sample_time = 0;
  std::optional<uint64_t> wall_clock_offset_ns;  // what to add to that clock
  bool counters_only = false;                    // from `perf stat record`
  bool in_directory = false;                     // from `perf record --threads`

  // A perf_event_attr of any size, and the IDs that follow it.
  void add_event(std::string_view attr, std::string_view ids);
  void add_feature(PerfFeature feature, std::string_view bytes);
  // One or more PERF_RECORD_HEADER_BUILD_ID records.
  void add_build_ids(std::string_view records);
  // The body of a PERF_RECORD_EVENT_UPDATE.
  void update_event(std::string_view body);
};

// Our description of a recorded event. Its name is perf's.
Metric describe_recorded_event(const RecordedEvent& event);

}  // namespace op
