#include "daemon/sources/proc/proc_files.h"

#include <absl/strings/str_replace.h>
#include <fmt/core.h>

#include <algorithm>

#include "libop/base/clock.h"
#include "libop/base/files/files.h"
#include "libop/base/text.h"
#include "libop/perf/tasks.h"

namespace op {
namespace {

std::string_view take_until(std::string_view& text, char separator) {
  const std::string_view head = text.substr(0, text.find(separator));
  text.remove_prefix(std::min(head.size() + 1, text.size()));
  return head;
}

std::optional<ProcessSnapshot::Region> parse_maps_line(std::string_view line) {
  const auto start = parse_number(take_until(line, '-'), 16);
  const auto end = parse_number(take_word(line), 16);
  const std::string_view rights = take_word(line);
  const auto offset = parse_number(take_word(line), 16);
  std::string_view device = take_word(line);
  const auto major = parse_number<uint32_t>(take_until(device, ':'), 16);
  const auto minor = parse_number<uint32_t>(device, 16);
  const auto inode = parse_number(take_word(line));
  if (!start || !end || !offset || !major || !minor || !inode || *end <= *start)
    return std::nullopt;

  line.remove_prefix(std::min(line.find_first_not_of(' '), line.size()));
  return ProcessSnapshot::Region{
      {.executable = rights.find('x') != std::string_view::npos,
       .start = RuntimeAddress(*start),
       .size = *end - *start,
       .offset = FileOffset(*offset),
       .file = {*major, *minor, *inode, 0}},
      line.empty() ? "//anon" : absl::StrReplaceAll(std::string(line), {{"\\012", "\n"}}),
      false,
      rights.ends_with('s')};
}

// From "TID (NAME) STATE ...", where the name may hold anything. Nothing for a zombie.
std::optional<std::string> running_thread_name(int32_t pid, int32_t tid) {
  const std::string text =
      try_read_file(fmt::format("/proc/{}/task/{}/stat", pid, tid)).value_or("");
  const size_t open = text.find('(');
  const size_t close = text.rfind(") ");
  if (close == std::string::npos || open > close) return std::nullopt;
  if (text[close + 2] == 'Z' || text[close + 2] == 'X') return std::nullopt;
  std::string name = text.substr(open + 1, close - open - 1);
  // /proc adds the work that a kernel worker did last, which says nothing of its samples.
  if (name.starts_with("kworker/"))
    name.resize(std::min(name.find_first_of("+-", 10), name.size()));
  return name;
}

std::vector<ProcessSnapshot::Region> parse_all_maps(std::string_view text) {
  std::vector<ProcessSnapshot::Region> regions;
  while (!text.empty()) {
    if (auto region = parse_maps_line(take_until(text, '\n')))
      regions.push_back(std::move(*region));
  }
  return regions;
}

// Code of another origin, in the middle of a file's mappings, may be a copy of what was there.
// This gives the mapping that it would have replaced.
std::optional<ProcessSnapshot::Region> region_beneath(
    const std::vector<ProcessSnapshot::Region>& regions, size_t index) {
  if (index == 0 || index + 1 == regions.size()) return std::nullopt;
  ProcessSnapshot::Region beneath = regions[index - 1];
  MappingRecord& mapping = beneath.mapping;
  const MappingRecord& cover = regions[index].mapping;
  if (is_anonymous_mapping(beneath.path) || mapping.file == cover.file ||
      mapping.file != regions[index + 1].mapping.file) {
    return std::nullopt;
  }
  mapping = {.start = cover.start,
             .size = cover.size,
             .offset = mapping.offset + (cover.start - mapping.start),
             .file = mapping.file};
  return beneath;
}

// The fields of /proc/PID/stat, by the numbers that proc(5) gives them.
class StatFields {
 public:
  explicit StatFields(int32_t pid) {
    const std::string text = try_read_file(fmt::format("/proc/{}/stat", pid)).value_or("");
    fields_ = split(text.substr(text.rfind(')') + 1), ' ');
  }
  uint64_t operator[](size_t number) const {
    return number - 3 < fields_.size() ? parse_number(fields_[number - 3]).value_or(0) : 0;
  }

 private:
  std::vector<std::string> fields_;
};

std::optional<ProcessSnapshot::Fork> find_fork(int32_t pid) {
  constexpr size_t kParent = 4, kFlags = 9, kStartTicks = 22, kStackStart = 28;
  constexpr uint64_t kForkedWithoutExec = 0x40;
  const StatFields own(pid);
  if ((own[kFlags] & kForkedWithoutExec) == 0 || own[kStackStart] == 0) return std::nullopt;
  // An orphan's new parent has its stack elsewhere.
  const auto parent = static_cast<int32_t>(own[kParent]);
  if (StatFields(parent)[kStackStart] != own[kStackStart]) return std::nullopt;
  const uint64_t tick_ns = kSecondNs / static_cast<uint64_t>(sysconf(_SC_CLK_TCK));
  const uint64_t age_ns = clock_ns(CLOCK_BOOTTIME) - own[kStartTicks] * tick_ns;
  const uint64_t now_ns = monotonic_ns();
  return ProcessSnapshot::Fork{parent, now_ns - std::min(age_ns, now_ns) + tick_ns};
}

// Through a thread, since /proc/PID has no mappings once the main thread has ended.
void read_regions(int32_t pid, int32_t tid, ProcessSnapshot& snapshot) {
  snapshot.regions = parse_maps(try_read_file(fmt::format("/proc/{}/maps", tid)).value_or(""));
  std::error_code ignored;
  const Path program = std::filesystem::read_symlink(fmt::format("/proc/{}/exe", tid), ignored);
  for (ProcessSnapshot::Region& region : snapshot.regions) {
    region.mapping.pid = pid;
    region.mapping.tid = tid;
    region.is_program = region.path == program.native();
  }
}

}  // namespace

std::string_view take_word(std::string_view& text) {
  const auto is_blank = [](char letter) { return letter == ' ' || letter == '\t'; };
  while (!text.empty() && is_blank(text.front())) text.remove_prefix(1);
  const std::string_view word(text.begin(), std::find_if(text.begin(), text.end(), is_blank));
  text.remove_prefix(word.size());
  return word;
}

std::vector<ProcessSnapshot::Region> parse_maps(std::string_view text) {
  const std::vector<ProcessSnapshot::Region> all = parse_all_maps(text);
  std::vector<ProcessSnapshot::Region> regions;
  for (size_t index = 0; index < all.size(); ++index) {
    if (!all[index].mapping.executable) continue;
    if (auto beneath = region_beneath(all, index)) regions.push_back(std::move(*beneath));
    regions.push_back(all[index]);
  }
  return regions;
}

std::vector<ProcessSnapshot::Region> read_maps(int32_t tid) {
  return parse_all_maps(try_read_file(fmt::format("/proc/{}/maps", tid)).value_or(""));
}

std::optional<ProcessSnapshot> snapshot_process(int32_t pid) {
  ProcessSnapshot snapshot;
  for (const pid_t tid : list_threads(pid)) {
    if (auto name = running_thread_name(pid, tid))
      snapshot.threads.push_back({tid, std::move(*name)});
  }
  if (snapshot.threads.empty()) return std::nullopt;
  for (const ProcessSnapshot::Thread& thread : snapshot.threads) {
    if (snapshot.regions.empty()) read_regions(pid, thread.tid, snapshot);
  }
  snapshot.fork = find_fork(pid);
  return snapshot;
}

std::vector<LoadedModule> parse_modules(std::string_view text) {
  std::vector<LoadedModule> modules;
  while (!text.empty()) {
    std::string_view line = take_until(text, '\n');
    const std::string_view name = take_word(line);
    const auto size = parse_number(take_word(line));
    for (int skipped = 0; skipped < 3; ++skipped) take_word(line);  // count, users and state
    const uint64_t start = parse_decimal_or_hex(take_word(line)).value_or(0);
    if (size && start != 0) modules.push_back({std::string(name), RuntimeAddress(start), *size});
  }
  std::sort(modules.begin(), modules.end(),
            [](const LoadedModule& a, const LoadedModule& b) { return a.start < b.start; });
  return modules;
}

}  // namespace op
