#include "daemon/record/system/file_finder.h"

#include <elf.h>
#include <fmt/core.h>
#include <linux/fs.h>
#include <linux/magic.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <sys/statfs.h>
#include <sys/sysmacros.h>

#include <optional>

#include "daemon/record/system/process_memory.h"
#include "daemon/sources/proc/process_maps.h"
#include "libop/base/clock.h"
#include "libop/base/file_time.h"
#include "libop/base/files/files.h"
#include "libop/base/text.h"

namespace op {
namespace {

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
bool is_between_then_and_now(uint64_t time_ns, uint64_t then_ns) {
  return time_ns > then_ns && time_ns <= wall_clock_ns();
}

std::string link_to_mapped_file(const MappingRecord& mapping) {
  return fmt::format("/map_files/{:x}-{:x}", mapping.start.value,
                     mapping.start.value + mapping.size);
}

// The search for one mapping's file. Each step gives nothing if it did not come upon that file.
class FileSearch {
 public:
  FileSearch(const MappingRecord& mapping, uint64_t mapped_ns)
      : mapping_(mapping), path_(without_deleted_mark(mapping.path)), mapped_ns_(mapped_ns) {}

  // The first of these links is for privileged users only.
  std::optional<MappedFile> through_links_of(int32_t task) const {
    for (const std::string& way :
         {link_to_mapped_file(mapping_), "/root" + path_, std::string("/exe")}) {
      if (auto found = open_if_mapped(fmt::format("/proc/{}{}", task, way), false)) return found;
    }
    return std::nullopt;
  }

  std::optional<MappedFile> at_its_path(const std::string& root) const {
    return open_if_mapped(root + path_, true);
  }

  std::optional<MappedFile> among_descriptors() const {
    namespace fs = std::filesystem;
    std::error_code error;
    for (fs::directory_iterator at(fmt::format("/proc/{}/fd", mapping_.pid), error);
         !error && at != fs::directory_iterator(); at.increment(error)) {
      std::error_code closed;
      const Path target = fs::read_symlink(at->path(), closed);
      if (base_name(without_deleted_mark(target.native())) != base_name(path_)) continue;
      if (auto found = open_if_mapped(at->path(), false)) return found;
    }
    return std::nullopt;
  }

  // The mapping may have been split since, and the file renamed.
  std::optional<MappedFile> as_it_is_mapped_now() const {
    std::vector<ProcessSnapshot::Region> regions = read_maps(mapping_.pid);
    std::erase_if(regions, [&](const ProcessSnapshot::Region& region) {
      FileId file = region.mapping.file;
      file.generation = mapping_.file.generation;
      return file != mapping_.file;
    });
    if (regions.empty()) return std::nullopt;
    const ProcessSnapshot::Region& first = regions.front();
    for (const std::string& way : {link_to_mapped_file(first.mapping), "/root" + first.path}) {
      if (auto found = open_if_mapped(fmt::format("/proc/{}{}", mapping_.pid, way), false)) {
        return found;
      }
    }
    // Under another name, this may be a later file that was given the same inode number.
    if (base_name(without_deleted_mark(first.path)) != base_name(path_)) return std::nullopt;
    LoadedCopy copy = copy_loaded_binary(mapping_, regions);
    const bool is_raw_code = copy.was_readable && copy.bytes.empty();
    return MappedFile{.loaded_copy = std::move(copy.bytes), .is_raw_code = is_raw_code};
  }

 private:
  // `process_is_gone`: nothing has kept the file from being written over, and its time put back.
  std::optional<MappedFile> open_if_mapped(const std::string& path, bool process_is_gone) const {
    UniqueFd fd = open_regular(path);
    struct stat status {};
    if (!fd || fstat(fd.get(), &status) != 0 || !is_the_file(fd.get(), status, mapping_.file)) {
      return std::nullopt;
    }
    if (!is_between_then_and_now(process_is_gone ? changed_ns(status) : modified_ns(status),
                                 mapped_ns_)) {
      return MappedFile{std::move(fd)};
    }
    // A JIT goes on writing to the file that it has mapped.
    return MappedFile{.is_raw_code = read_at(fd.get(), 0, SELFMAG) != ELFMAG};
  }

  const MappingRecord& mapping_;
  const std::string path_;
  const uint64_t mapped_ns_;
};

}  // namespace

MappedFile FileFinder::find(const MappingRecord& mapping, uint64_t mapped_ns) {
  constexpr int kMostSearchesForRawCode = 32;
  const FileSearch search(mapping, mapped_ns);
  int32_t& witness = witnesses_[{mapping.file.major, mapping.file.minor}];
  // The main thread, or the one that made the mapping, may have ended alone.
  for (const int32_t task : {mapping.pid, mapping.tid}) {
    if (auto found = search.through_links_of(task)) {
      if (witness == 0 || !is_alive(witness)) witness = task;
      return std::move(*found);
    }
    if (mapping.tid == mapping.pid) break;
  }
  std::optional<MappedFile> found = search.at_its_path("");
  if (!found && witness != 0) found = search.at_its_path(fmt::format("/proc/{}/root", witness));
  if (found && (found->fd || found->is_raw_code)) return std::move(*found);

  int& searches = searches_for_raw_code_[mapping.pid];
  if (searches >= kMostSearchesForRawCode) return {.is_raw_code = true};
  found = search.among_descriptors();
  if (!found) found = search.as_it_is_mapped_now();
  // Most code in a memfd is a JIT's, and no report could find the file.
  if (!found) found = MappedFile{.is_raw_code = is_memfd(mapping.path)};
  if (found->is_raw_code || (found->fd && read_at(found->fd.get(), 0, SELFMAG) != ELFMAG)) {
    ++searches;
  }
  return std::move(*found);
}

void FileFinder::sweep() {
  absl::erase_if(witnesses_, [](const auto& keyed) { return !is_alive(keyed.second); });
  searches_for_raw_code_.clear();
}

}  // namespace op
