#include "daemon/record/perf_data/header.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "libop/base/byte_reader.h"
#include "libop/base/text.h"

namespace op {
namespace {

constexpr uint16_t kBuildIdHasSize = 1 << 15;  // in perf_event_header::misc
constexpr size_t kRecordedBuildIdBytes = 20;
constexpr uint64_t kEventUpdateName = 2;
constexpr size_t kMaxHeaderStringBytes = 128 << 10;
constexpr size_t kMaxCommandBytes = 1 << 20;

std::string until_nul(std::string_view bytes) {
  return std::string(bytes.substr(0, bytes.find('\0')));
}

std::string read_header_string(ByteReader& reader) {
  return until_nul(reader.bytes(reader.u32()).substr(0, kMaxHeaderStringBytes));
}

std::vector<std::string> read_header_strings(ByteReader& reader) {
  std::vector<std::string> strings;
  size_t bytes = 0;
  for (uint32_t left = reader.u32(); left > 0 && bytes < kMaxCommandBytes; --left) {
    std::string text = read_header_string(reader);
    if (!reader.ok()) break;
    bytes += sizeof(std::string) + text.size();
    strings.push_back(std::move(text));
  }
  return strings;
}

void read_event_names(ByteReader& reader, std::vector<RecordedEvent>& events) {
  const uint32_t count = reader.u32();
  const uint32_t attr_size = reader.u32();
  if (count != events.size()) return;
  for (RecordedEvent& event : events) {
    reader.skip(attr_size);
    const uint32_t id_count = reader.u32();
    std::string name = read_header_string(reader);
    reader.array(id_count, sizeof(uint64_t));
    if (reader.ok()) event.name = std::move(name);
  }
}

// Before Linux 5.10, perf padded the 16 bytes of an MD5 or UUID build ID to 20 and gave no size.
std::string recorded_build_id(std::string_view field, uint16_t misc) {
  const std::string_view padded = field.substr(0, kRecordedBuildIdBytes);
  if ((misc & kBuildIdHasSize) != 0) {
    return std::string(padded.substr(0, static_cast<uint8_t>(field[kRecordedBuildIdBytes])));
  }
  const size_t used = padded.find_last_not_of('\0') + 1;
  return std::string(padded.substr(0, used == 0 ? 0 : used <= 8 ? 8 : used <= 16 ? 16 : 20));
}

// For files that were cut before their names, or are too old to have any.
std::string generic_event_name(const perf_event_attr& attr) {
  constexpr std::array kHardware = {"cycles",   "instructions",  "cache-references", "cache-misses",
                                    "branches", "branch-misses", "bus-cycles"};
  constexpr std::array kSoftware = {"cpu-clock",        "task-clock",     "page-faults",
                                    "context-switches", "cpu-migrations", "minor-faults",
                                    "major-faults"};
  if (attr.type == PERF_TYPE_HARDWARE && attr.config < kHardware.size())
    return kHardware[attr.config];
  if (attr.type == PERF_TYPE_SOFTWARE && attr.config < kSoftware.size())
    return kSoftware[attr.config];
  return fmt::format("type{}-config{:#x}", attr.type, attr.config);
}

}  // namespace

void PerfDataHeader::add_event(std::string_view attr, std::string_view ids) {
  RecordedEvent& event = events.emplace_back();
  attr.copy(reinterpret_cast<char*>(&event.attr), sizeof(event.attr));
  for (ByteReader reader(ids); reader.remaining() >= sizeof(uint64_t);) {
    event.ids.push_back(reader.u64());
  }
}

void PerfDataHeader::add_feature(PerfFeature feature, std::string_view bytes) {
  ByteReader reader(bytes);
  switch (feature) {
    case PerfFeature::build_ids:
      add_build_ids(bytes);
      break;
    case PerfFeature::host_name:
      machine.host_name = printable(read_header_string(reader));
      break;
    case PerfFeature::os_release:
      machine.kernel_release = printable(read_header_string(reader));
      break;
    case PerfFeature::architecture:
      machine.architecture = printable(read_header_string(reader));
      break;
    case PerfFeature::cpu_count:
      machine.cpu_count = reader.u32();
      break;
    case PerfFeature::cpu_description:
      machine.cpu_model = printable(read_header_string(reader));
      break;
    case PerfFeature::command_line:
      command = read_header_strings(reader);
      break;
    case PerfFeature::event_descriptions:
      read_event_names(reader, events);
      break;
    case PerfFeature::counters_only:
      counters_only = true;
      break;
    case PerfFeature::sample_times:
      first_sample_time = reader.u64();
      last_sample_time = reader.u64();
      break;
    case PerfFeature::directory:
      in_directory = true;
      break;
    case PerfFeature::clock: {
      reader.skip(2 * sizeof(uint32_t));  // the version and the clock's ID
      const uint64_t wall_ns = reader.u64();
      const uint64_t clock_ns = reader.u64();
      if (reader.ok()) wall_clock_offset_ns = wall_ns - clock_ns;
      break;
    }
  }
}

void PerfDataHeader::add_build_ids(std::string_view records) {
  for (ByteReader reader(records); reader.remaining() > 0;) {
    const auto header = reader.read<perf_event_header>();
    if (header.size < sizeof(header)) return;
    ByteReader body(reader.bytes(header.size - sizeof(header)));
    body.skip(sizeof(int32_t));  // a pid
    const std::string_view id = body.bytes(24);
    if (!body.ok()) return;
    const unsigned mode = header.misc & PERF_RECORD_MISC_CPUMODE_MASK;
    if (mode == PERF_RECORD_MISC_GUEST_KERNEL || mode == PERF_RECORD_MISC_GUEST_USER) continue;
    std::string path = until_nul(body.rest());
    // Once perf has found a vmlinux, it lists the kernel under that file's path.
    const bool is_module = path.starts_with('[') || path.find(".ko") != path.npos;
    if (mode == PERF_RECORD_MISC_KERNEL && !is_module) path = "[kernel.kallsyms]";
    const std::string build_id = recorded_build_id(id, header.misc);
    std::string& listed = build_ids.try_emplace(path, build_id).first->second;
    if (listed != build_id) listed.clear();
  }
}

void PerfDataHeader::update_event(std::string_view body) {
  ByteReader reader(body);
  if (reader.u64() != kEventUpdateName) return;
  const uint64_t id = reader.u64();
  for (RecordedEvent& event : events) {
    if (std::count(event.ids.begin(), event.ids.end(), id) > 0)
      event.name = until_nul(reader.rest());
  }
}

Metric describe_recorded_event(const RecordedEvent& event) {
  const perf_event_attr& attr = event.attr;
  const bool is_clock =
      attr.type == PERF_TYPE_SOFTWARE &&
      (attr.config == PERF_COUNT_SW_CPU_CLOCK || attr.config == PERF_COUNT_SW_TASK_CLOCK);
  Metric info;
  info.name = event.name.empty() ? generic_event_name(attr) : printable(event.name);
  info.description = "recorded by perf";
  info.unit_mask_description = "No unit mask";
  (attr.freq ? info.frequency_hz : info.count) = attr.sample_period;
  info.kernel = !attr.exclude_kernel;
  info.user = !attr.exclude_user;
  if (is_clock) {
    info.unit = Unit::nanoseconds;
    info.quantity = kCpuTime;
  }
  return info;
}

}  // namespace op
