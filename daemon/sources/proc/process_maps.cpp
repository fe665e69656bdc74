#include "daemon/sources/proc/process_maps.h"

#include <absl/strings/str_replace.h>
#include <fmt/core.h>

#include <algorithm>

#include "daemon/sources/proc/task_stat.h"
#include "daemon/sources/proc/words.h"
#include "libop/base/clock.h"
#include "libop/base/files/files.h"
#include "libop/base/text.h"
#include "libop/perf/tasks.h"

namespace op {
namespace {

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

// Nothing for a zombie.
std::optional<std::string> running_thread_name(int32_t pid, int32_t tid) {
  std::optional<TaskStat> stat = read_thread_stat(pid, tid);
  if (!stat || is_ended_state(stat->state)) return std::nullopt;
  std::string name = std::move(stat->name);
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

std::optional<ProcessSnapshot::Fork> find_fork(int32_t pid) {
  const std::optional<TaskStat> own = read_process_stat(pid);
  if (!own || !own->is_fork_without_exec || own->stack_start == 0) return std::nullopt;
  // An orphan's new parent has its stack elsewhere.
  const std::optional<TaskStat> parent = read_process_stat(own->parent);
  if (!parent || parent->stack_start != own->stack_start) return std::nullopt;
  const uint64_t age_ns = clock_ns(CLOCK_BOOTTIME) - own->start_ns;
  const uint64_t now_ns = monotonic_ns();
  return ProcessSnapshot::Fork{own->parent, now_ns - std::min(age_ns, now_ns) + stat_tick_ns()};
}

// Through a thread, since /proc/PID has no mappings once the main thread has ended.
void read_regions(int32_t pid, int32_t tid, ProcessSnapshot& snapshot) {
  snapshot.regions = parse_code_maps(try_read_file(fmt::format("/proc/{}/maps", tid)).value_or(""));
  std::error_code ignored;
  const Path program = std::filesystem::read_symlink(fmt::format("/proc/{}/exe", tid), ignored);
  for (ProcessSnapshot::Region& region : snapshot.regions) {
    region.mapping.pid = pid;
    region.mapping.tid = tid;
    region.is_program = region.path == program.native();
  }
}

}  // namespace

std::vector<ProcessSnapshot::Region> parse_code_maps(std::string_view text) {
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

}  // namespace op
