#include "daemon/runtimes/jit/jit_process.h"

#include <algorithm>

#include "daemon/sources/proc/process_maps.h"
#include "daemon/sources/proc/task_stat.h"
#include "libop/base/clock.h"
#include "libop/base/file_time.h"
#include "libop/base/files/files.h"
#include "libop/base/text.h"
#include "libop/perf/tasks.h"

namespace op {
namespace {

std::optional<uint64_t> read_birth_ns(int32_t pid) {
  const std::optional<TaskStat> stat = read_process_stat(pid);
  return stat ? std::optional(stat->start_ns) : std::nullopt;
}

bool has_file(const std::vector<JitFile>& files, const JitFile& file) {
  return std::any_of(files.begin(), files.end(),
                     [&](const JitFile& other) { return is_one_file(other.status, file.status); });
}

UniqueFd open_private_tmp(int32_t pid) {
  UniqueFd directory(
      open(fmt::format("/proc/{}/root/tmp", pid).c_str(), O_PATH | O_DIRECTORY | O_CLOEXEC));
  struct stat theirs {};
  struct stat ours {};
  if (fstat(directory.get(), &theirs) != 0) return {};
  return stat("/tmp", &ours) == 0 && is_one_file(theirs, ours) ? UniqueFd() : std::move(directory);
}

}  // namespace

JitProcess::JitProcess(int32_t pid)
    : pid_(pid),
      inner_pid_(pid),
      birth_ns_(read_birth_ns(pid)),
      temporary_directory_(open_private_tmp(pid)) {
  const int32_t inner_pid = inner_id_of(pid);
  if (!check_running()) return;
  inner_pid_ = inner_pid;
  start_ns_ = wall_clock_ns() - clock_ns(CLOCK_BOOTTIME) + *birth_ns_ - kFileClockLagNs;
  read_mappings();
}

bool JitProcess::check_running() {
  const std::vector<std::string> users = split(status_field(pid_, "Uid"), '\t');
  if (users.empty() || !birth_ns_ || read_birth_ns(pid_) != birth_ns_) return false;
  user_ = parse_number<uid_t>(users.back());  // the one that owns what it creates
  return true;
}

std::optional<JitFile> JitProcess::open_mapped_dump(const MappingRecord& mapping) const {
  const std::string path(mapping.path);
  for (const std::string& candidate : {fmt::format("/proc/{}/root{}", pid_, path), path}) {
    JitFile dump{JitFile::Format::jitdump, path, open_regular(candidate, AT_FDCWD, O_NOFOLLOW)};
    if (!dump.fd || fstat(dump.fd.get(), &dump.status) != 0) continue;
    // Outside the process's own view, only the inode shows that this is the same file.
    if (candidate != path || dump.status.st_ino == mapping.file.inode) return dump;
  }
  return std::nullopt;
}

void JitProcess::read_mappings() {
  ProcessSnapshot snapshot = snapshot_process(pid_).value_or(ProcessSnapshot());
  for (ProcessSnapshot::Region& region : snapshot.regions) {
    const MappingRecord& mapping = region.mapping;
    if (region.is_shared) shared_.add(mapping.start, mapping.start + mapping.size);
    if (!is_jit_dump(region.path)) continue;
    region.mapping.path = region.path;
    if (std::optional<JitFile> dump = open_mapped_dump(region.mapping)) add_dump(std::move(*dump));
  }
}

void JitProcess::add_dump(JitFile dump) {
  constexpr size_t kMaxDumps = 2;
  if (has_file(mapped_dumps_, dump)) return;
  if (mapped_dumps_.size() == kMaxDumps) mapped_dumps_.erase(mapped_dumps_.begin());
  mapped_dumps_.push_back(std::move(dump));
}

std::vector<JitFile> JitProcess::open_files(uint64_t not_before_ns, const Notify& refuse) const {
  std::vector<JitFile> files;
  const auto consider = [&](JitFile file, bool was_mapped) {
    if (fstat(file.fd.get(), &file.status) != 0 || has_file(files, file)) return;
    if (!was_mapped && modified_ns(file.status) < not_before_ns) return;
    // A process that went before its user was known has vouched for what it mapped.
    if (file.status.st_uid != user_.value_or(was_mapped ? file.status.st_uid : geteuid())) {
      refuse(file.path + " is not known to belong to the process's user");
    } else if (static_cast<uint64_t>(file.status.st_size) > kMaxJitFileBytes) {
      refuse(fmt::format("{} is over the limit of {} MiB", file.path, kMaxJitFileBytes >> 20));
    } else {
      files.push_back(std::move(file));
    }
  };
  const auto look_in_tmp = [&](JitFile::Format format, const std::string& name) {
    const std::string path = "/tmp/" + name;
    const int directory = temporary_directory_ ? temporary_directory_.get() : AT_FDCWD;
    if (UniqueFd fd = open_regular(temporary_directory_ ? name : path, directory, O_NOFOLLOW)) {
      consider({format, path, std::move(fd)}, false);
    } else if (errno != ENOENT && errno != ENOTDIR) {
      refuse(path + " is not a regular file that can be read");
    }
  };

  for (const JitFile& dump : mapped_dumps_) {
    consider({dump.format, dump.path, UniqueFd(fcntl(dump.fd.get(), F_DUPFD_CLOEXEC, 0))}, true);
  }
  look_in_tmp(JitFile::Format::jitdump, fmt::format(".oprofile/jitdump/{}.dump", inner_pid_));
  look_in_tmp(JitFile::Format::jitdump, fmt::format("jit-{}.dump", inner_pid_));
  look_in_tmp(JitFile::Format::perf_map, fmt::format("perf-{}.map", inner_pid_));
  return files;
}

}  // namespace op
