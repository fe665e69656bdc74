#include "libpp/fleet/push/snapshot.h"

#include <dirent.h>
#include <sys/stat.h>

#include "libop/base/error.h"
#include "libop/base/handle.h"
#include "libop/base/program/process_limits.h"
#include "libop/base/text.h"
#include "libop/session/format/envelope.h"

namespace op::fleet {
namespace {

std::optional<std::string> read_sealed_manifest(int directory) {
  const UniqueFd fd = open_regular(kManifestName, directory);
  return fd ? read_all(fd.get(), kMaxPayloadBytes) : std::nullopt;
}

}  // namespace

Snapshot::Snapshot(const Path& directory)
    : path_(directory), directory_(open(directory.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC)) {
  if (!directory_) fail_errno("read", printable(directory.native()));
  raise_descriptor_limit();
  refresh();
}

// A session never uses a file's name twice, and deletes a file only after the manifest that drops
// it. So files that are opened while one manifest stays in place include all of its own.
void Snapshot::refresh() {
  std::optional<std::string> sealed = read_sealed_manifest(directory_.get());
  while (sealed && *sealed != sealed_manifest_) {
    std::map<std::string, UniqueFd> listed;
    const Handle<DIR, closedir> listing(opendir(held_path().c_str()));
    while (const dirent* entry = listing ? readdir(listing.get()) : nullptr) {
      const std::string name = entry->d_name;
      if (!name.ends_with(kSampleFileSuffix)) continue;
      listed[name] = files_.contains(name) ? UniqueFd() : open_regular(name, directory_.get());
    }
    std::optional<std::string> latest = read_sealed_manifest(directory_.get());
    if (latest == sealed) {
      for (auto& [name, fd] : listed) {
        if (files_.contains(name)) fd = std::move(files_[name]);
      }
      // A session that is being deleted loses its files in any order.
      std::error_code error;
      if (std::filesystem::read_symlink(held_path(), error).filename() == ".deleted") {
        listed.merge(files_);
      }
      files_ = std::move(listed);
      sealed_manifest_ = *sealed;
    }
    sealed = std::move(latest);
  }
}

Manifest Snapshot::manifest() {
  refresh();
  if (sealed_manifest_.empty()) {
    fail(
        "{} has no manifest that this user can read; opfleet sends the sessions of operf, "
        "oprofiled and opimport, and not those of OProfile",
        printable(path_.native()));
  }
  return open_manifest(sealed_manifest_, path_ / kManifestName);
}

int Snapshot::file(const std::string& name) const {
  const auto found = files_.find(name);
  return found == files_.end() ? -1 : found->second.get();
}

Path Snapshot::held_path() const {
  return fmt::format("/proc/self/fd/{}", directory_.get());
}

bool Snapshot::is_at(const Path& path) const {
  struct stat here {};
  struct stat there {};
  return fstat(directory_.get(), &here) == 0 && stat(path.c_str(), &there) == 0 &&
         here.st_dev == there.st_dev && here.st_ino == there.st_ino;
}

}  // namespace op::fleet
