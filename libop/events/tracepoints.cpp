#include "libop/events/tracepoints.h"

#include <unistd.h>

#include "libop/base/text.h"
#include "libop/events/sysfs_files.h"

namespace op {

Path tracepoint_directory(const Path& root) {
  for (const char* place : {"sys/kernel/tracing/events", "sys/kernel/debug/tracing/events"}) {
    if (access((root / place).c_str(), R_OK | X_OK) == 0) return root / place;
  }
  return {};
}

std::vector<std::string> tracepoint_names(const Path& root) {
  const Path directory = tracepoint_directory(root);
  if (directory.empty()) return {};
  std::vector<std::string> names;
  for (const std::string& subsystem : sorted_entries(directory)) {
    for (const std::string& name : sorted_entries(directory / subsystem)) {
      if (name != "enable" && name != "filter") names.push_back(subsystem + ":" + name);
    }
  }
  return names;
}

std::optional<EventDefinition> find_tracepoint(const Path& root, std::string_view name) {
  const std::vector<std::string> parts = split(name, ':');
  if (parts.size() != 2 || !is_plain_word(parts[0]) || !is_plain_word(parts[1])) {
    return std::nullopt;
  }
  const Path directory = tracepoint_directory(root);
  if (directory.empty()) return std::nullopt;
  for (const std::string& subsystem : sorted_entries(directory)) {
    if (!same_name(subsystem, parts[0])) continue;
    for (const std::string& point : sorted_entries(directory / subsystem)) {
      if (!same_name(point, parts[1])) continue;
      const auto id = parse_number(read_attribute(directory / subsystem / point / "id"));
      if (!id) continue;
      return fixed_definition({.name = subsystem + ":" + point,
                               .description = "Kernel tracepoint",
                               .code = *id,
                               .count = 1,
                               .kernel_only = subsystem != "syscalls"},
                              {make_encoding(PERF_TYPE_TRACEPOINT, *id)});
    }
  }
  return std::nullopt;
}

}  // namespace op
