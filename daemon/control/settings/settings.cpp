#include "daemon/control/settings/settings.h"

#include <absl/strings/str_join.h>

#include <map>

#include "daemon/control/daemon_events.h"
#include "daemon/control/settings/shell_assignments.h"
#include "libop/base/error.h"
#include "libop/base/text.h"

namespace op {
namespace {

class Assignments {
 public:
  explicit Assignments(std::string_view text) : values_(read_shell_assignments(text)) {}

  bool has(const std::string& key) const { return values_.contains(key); }

  std::string text(const std::string& key) const {
    const auto found = values_.find(key);
    if (found == values_.end()) return {};
    if (found->second.find('\0') != std::string::npos) fail("{} holds a NUL byte", key);
    return found->second;
  }

  template <typename T = uint32_t>
  T number(const std::string& key) const {
    const std::string value = text(key);
    const std::optional<T> parsed = value.empty() ? 0 : parse_number<T>(value);
    if (!parsed) fail("{}={} is not a valid number", key, printable(value));
    return *parsed;
  }

 private:
  std::map<std::string, std::string> values_;
};

struct SeparationKey {
  const char* tag;
  const char* key;   // in the file
  const char* word;  // in --status; OProfile's spacing
};
constexpr SeparationKey kSeparationKeys[] = {{dimension::kLibrary, "SEPARATE_LIB", "library"},
                                             {dimension::kKernel, "SEPARATE_KERNEL", " kernel"},
                                             {dimension::kThread, "SEPARATE_THREAD", " thread"},
                                             {dimension::kCpu, "SEPARATE_CPU", " cpu"}};

std::string separation_words(const DimensionSet& separation) {
  std::string words;
  for (const SeparationKey& each : kSeparationKeys) {
    if (separation.contains(each.tag)) words += each.word;
  }
  return words.empty() ? "none" : words;
}

}  // namespace

DaemonSettings parse_daemonrc(std::string_view text) {
  const Assignments file(text);
  DaemonSettings settings;
  if (const std::string path = file.text("SESSION_DIR"); !path.empty()) {
    if (!path.starts_with('/')) fail("SESSION_DIR={} is not an absolute path", printable(path));
    settings.session_dir = path;
  }
  settings.default_counts = split(file.text("DEFAULT_COUNTS"), ' ');
  const uint32_t chosen = file.number("NR_CHOSEN");
  for (uint32_t i = 0; i < chosen; ++i) {
    std::string event = file.text(fmt::format("CHOSEN_EVENTS_{}", i));
    if (event.empty()) event = file.text(fmt::format("CHOSEN_EVENTS[{}]", i));  // an older form
    if (event.empty()) fail("NR_CHOSEN is {}, but CHOSEN_EVENTS_{} is missing", chosen, i);
    // The first release wrote out a default count as if it had been given.
    if (!file.has("DEFAULT_COUNTS") && has_clocks_default_count(event)) {
      settings.default_counts.push_back(event);
    }
    settings.events.push_back(std::move(event));
  }
  for (const SeparationKey& each : kSeparationKeys) {
    if (file.number(each.key) != 0) settings.separation.insert(each.tag);
  }
  settings.vmlinux = file.text("VMLINUX");
  settings.images = split(file.text("IMAGE_FILTER"));
  settings.buffer_size = file.number("BUF_SIZE");
  settings.buffer_watershed = file.number("BUF_WATERSHED");
  settings.cpu_buffer_size = file.number("CPU_BUF_SIZE");
  settings.callgraph_depth = file.number("CALLGRAPH");
  settings.kernel_range = file.text("KERNEL_RANGE");
  settings.max_bytes = file.number<uint64_t>("MAX_SIZE");
  settings.python = file.number("PYTHON") != 0;
  return settings;
}

std::string format_daemonrc(const DaemonSettings& settings) {
  std::string file;
  const auto text = [&](std::string_view key, const std::string& value) {
    file += fmt::format("{}={}\n", key, shell_quoted(value));
  };
  const auto number = [&](std::string_view key, uint64_t value) {
    text(key, std::to_string(value));
  };
  text("SESSION_DIR", settings.session_dir);
  for (size_t i = 0; i < settings.events.size(); ++i) {
    text(fmt::format("CHOSEN_EVENTS_{}", i), settings.events[i]);
  }
  number("NR_CHOSEN", settings.events.size());
  text("DEFAULT_COUNTS", absl::StrJoin(settings.default_counts, " "));
  for (const SeparationKey& each : kSeparationKeys) {
    number(each.key, settings.separation.count(each.tag));
  }
  text("VMLINUX", settings.vmlinux);
  text("IMAGE_FILTER", absl::StrJoin(settings.images, ","));
  if (settings.buffer_size != 0) number("BUF_SIZE", settings.buffer_size);
  if (settings.buffer_watershed != 0) number("BUF_WATERSHED", settings.buffer_watershed);
  number("CPU_BUF_SIZE", settings.cpu_buffer_size);
  number("CALLGRAPH", settings.callgraph_depth);
  if (!settings.kernel_range.empty()) text("KERNEL_RANGE", settings.kernel_range);
  text("XENIMAGE", "none");
  if (settings.max_bytes != 0) number("MAX_SIZE", settings.max_bytes);
  if (settings.python) number("PYTHON", 1);
  return file;
}

std::string describe(const DaemonSettings& settings) {
  std::string text;
  const auto line = [&](std::string_view title, std::string_view value) {
    text += fmt::format("{}: {}\n", title, printable(value));
  };
  const auto line_if_set = [&](std::string_view title, uint64_t value) {
    if (value != 0) line(title, std::to_string(value));
  };
  line("Session-dir", settings.session_dir);
  for (size_t i = 0; i < settings.events.size(); ++i) {
    line(fmt::format("Event {}", i), settings.events[i]);
  }
  line("Separate options", separation_words(settings.separation));
  line("vmlinux file", settings.vmlinux.empty() ? "/proc/kallsyms" : settings.vmlinux);
  line("Image filter", settings.images.empty() ? "none" : absl::StrJoin(settings.images, ","));
  line("Call-graph depth", std::to_string(settings.callgraph_depth));
  line_if_set("Buffer size", settings.buffer_size);
  line_if_set("CPU buffer watershed", settings.buffer_watershed);
  line_if_set("CPU buffer size", settings.cpu_buffer_size);
  line_if_set("Size limit in bytes", settings.max_bytes);
  if (settings.python) line("Python functions", "recorded");
  return text;
}

}  // namespace op
