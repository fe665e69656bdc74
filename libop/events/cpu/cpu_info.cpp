#include "libop/events/cpu/cpu_info.h"

#include "libop/base/text.h"
#include "libop/events/cpu/cpu_table.h"

namespace op {
namespace {

void take_cpuinfo_field(Processor& processor, std::string_view key, std::string_view value) {
  const auto number = static_cast<uint32_t>(parse_decimal_or_hex(value).value_or(0));
  if (key == "vendor_id" || key == "CPU implementer") processor.signature.vendor = value;
  if (key == "cpu family") processor.signature.family = number;
  if (key == "model" || key == "CPU part") processor.signature.model = number;
  if (key == "stepping") processor.signature.stepping = number;
  if (key == "model name") processor.model_name = value;
  if (key == "cpu MHz") processor.mhz = parse_real(value).value_or(0);
}

}  // namespace

std::vector<Processor> parse_cpuinfo(std::string_view text) {
  std::vector<Processor> processors;
  for (const std::string& whole : split(text, '\n')) {
    const std::string_view line = whole;
    const size_t colon = line.find(':');
    if (colon == std::string_view::npos) continue;
    const std::string_view key = trim(line.substr(0, colon));
    const std::string_view value = trim(line.substr(colon + 1));
    if (key == "processor") {
      processors.push_back({.number = parse_number<int>(value).value_or(0)});
    } else if (!processors.empty()) {
      take_cpuinfo_field(processors.back(), key, value);
    }
  }
  return processors;
}

Processor first_processor(const Path& root) {
  // The kernel makes this file as it is read, which is slow with hundreds of CPUs.
  constexpr size_t kFirstEntryBytes = 1024;
  const UniqueFd file = open_regular(root / "proc/cpuinfo");
  const std::vector<Processor> processors = parse_cpuinfo(read_at(file.get(), 0, kFirstEntryBytes));
  return processors.empty() ? Processor{} : processors.front();
}

CpuInfo this_cpu(const Path& root) {
  const Processor processor = first_processor(root);
  const CpuTable& table = *CpuTables::built_in().recognise(processor.signature).table;
  // cpuinfo has the speed of the moment, or none at all.
  const auto top = try_read_file(root / "sys/devices/system/cpu/cpu0/cpufreq/cpuinfo_max_freq");
  const double top_khz = parse_real(trim(top.value_or(""))).value_or(0);
  return {table.type, table.name, processor.model_name,
          top_khz > 0 ? top_khz / 1000 : processor.mhz};
}

}  // namespace op
