#include "daemon/record/system/binary_cache.h"

#include <fmt/core.h>
#include <linux/fs.h>
#include <linux/magic.h>
#include <sys/ioctl.h>
#include <sys/statfs.h>
#include <sys/sysmacros.h>

#include "libop/base/clock.h"
#include "libop/perf/tasks.h"

namespace op {
namespace {

constexpr std::string_view kDeletedSuffix = " (deleted)";

bool is_alive(int32_t pid) {
  return access(fmt::format("/proc/{}/root", pid).c_str(), F_OK) == 0;
}

bool is_the_file(int fd, const struct stat& status, const FileId& wanted) {
  struct statfs volume {};
  if (fstatfs(fd, &volume) != 0) return false;
  // These show stat() other device numbers than the kernel's own, and overlays tag the inode's.
  if (volume.f_type == OVERLAYFS_SUPER_MAGIC) {
    return static_cast<uint32_t>(status.st_ino) == static_cast<uint32_t>(wanted.inode);
  }
  const bool same_device = status.st_dev == makedev(wanted.major, wanted.minor) ||
                           (wanted.major == 0 && volume.f_type == BTRFS_SUPER_MAGIC);
  if (!same_device || status.st_ino != wanted.inode) return false;
  // These give a deleted file's inode number to the next new one.
  const bool reuses_inodes = volume.f_type == EXT4_SUPER_MAGIC || volume.f_type == XFS_SUPER_MAGIC;
  uint64_t generation = 0;
  return !reuses_inodes || wanted.generation == 0 ||
         ioctl(fd, FS_IOC_GETVERSION, &generation) != 0 ||
         static_cast<uint32_t>(generation) == static_cast<uint32_t>(wanted.generation);
}

// A time in the future says that some clock is wrong, not that the file has changed.
bool is_between_then_and_now(const timespec& time, uint64_t then_ns) {
  const uint64_t time_ns = static_cast<uint64_t>(time.tv_sec) * kSecondNs + time.tv_nsec;
  return time_ns > then_ns && time_ns <= wall_clock_ns();
}

// `process_is_gone`: nothing has kept the file from being written over, and its time put back.
UniqueFd open_if_mapped(const std::string& path, const FileId& wanted, uint64_t mapped_ns,
                        bool process_is_gone) {
  UniqueFd fd = open_regular(path);
  struct stat status {};
  if (!fd || fstat(fd.get(), &status) != 0 || !is_the_file(fd.get(), status, wanted)) return {};
  if (is_between_then_and_now(process_is_gone ? status.st_ctim : status.st_mtim, mapped_ns))
    return {};
  return fd;
}

}  // namespace

std::shared_ptr<Binary> BinaryCache::open(const MappingRecord& mapping, uint64_t time_ns) {
  if (mapping.path == "[vdso]") {
    // A 32-bit process has another vdso than ours.
    if (mapping.start.value <= UINT32_MAX) {
      if (!narrow_vdso_) narrow_vdso_ = std::make_shared<Binary>(Image{ImageKind::vdso, "[vdso]"});
      return narrow_vdso_;
    }
    if (!vdso_) vdso_ = LiveBinary::own_vdso();
    return vdso_;
  }

  std::string path(mapping.path);
  if (path.ends_with(kDeletedSuffix)) path.resize(path.size() - kDeletedSuffix.size());
  // The inode number cannot pass to another file while we hold this one open.
  Entry& entry = entries_[{{mapping.file.major, mapping.file.minor}, mapping.file.inode, path}];
  if (entry.binary && time_ns < entry.checked_ns) return entry.binary;
  entry.checked_ns = clock_.now_ns();
  if (entry.binary && entry.binary->is_untouched()) return entry.binary;

  if (entry.binary && entry.binary->is_identified()) superseded_.push_back(entry.binary);
  has_new_file_ = true;
  UniqueFd fd = find_file(mapping, path, time_ns);
  if (!fd) entry.checked_ns = 0;  // the next process may still be there to ask
  const bool is_scarce = fd && static_cast<size_t>(fd.get()) > descriptor_limit() / 4 * 3;
  entry.binary = std::make_shared<LiveBinary>(std::move(path), std::move(fd));
  if (is_scarce) entry.binary->let_go();
  return entry.binary;
}

UniqueFd BinaryCache::find_file(const MappingRecord& mapping, const std::string& path,
                                uint64_t time_ns) {
  const uint64_t mapped_ns = time_ns + static_cast<uint64_t>(clock_.epoch_offset_ns());
  int32_t& witness = witnesses_[{mapping.file.major, mapping.file.minor}];
  const std::string range =
      fmt::format("/map_files/{:x}-{:x}", mapping.start.value, mapping.start.value + mapping.size);
  // The main thread, or the one that made the mapping, may have ended alone.
  for (const int32_t task : {mapping.pid, mapping.tid}) {
    for (const std::string& way : {range, "/root" + path, std::string("/exe")}) {
      UniqueFd fd =
          open_if_mapped(fmt::format("/proc/{}{}", task, way), mapping.file, mapped_ns, false);
      if (!fd) continue;
      if (witness == 0 || !is_alive(witness)) witness = task;
      return fd;
    }
    if (mapping.tid == mapping.pid) break;
  }
  UniqueFd fd = open_if_mapped(path, mapping.file, mapped_ns, true);
  if (fd || witness == 0) return fd;
  return open_if_mapped(fmt::format("/proc/{}/root{}", witness, path), mapping.file, mapped_ns,
                        true);
}

std::vector<std::shared_ptr<Binary>> BinaryCache::sweep() {
  std::vector<std::shared_ptr<Binary>> identified;
  const auto is_unused = [&](const std::shared_ptr<LiveBinary>& binary) {
    const bool unused = binary.use_count() == 1;
    if (binary->is_identified()) identified.push_back(binary);
    return unused;
  };
  absl::erase_if(entries_, [&](const auto& keyed) { return is_unused(keyed.second.binary); });
  std::erase_if(superseded_, is_unused);
  absl::erase_if(witnesses_, [](const auto& keyed) { return !is_alive(keyed.second); });
  if (vdso_) identified.push_back(vdso_);
  return identified;
}

}  // namespace op
