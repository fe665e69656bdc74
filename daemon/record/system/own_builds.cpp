#include "daemon/record/system/own_builds.h"

#include <fnmatch.h>

#include <algorithm>

#include "daemon/sources/proc/public_files.h"
#include "libop/agent/heap/wire.h"
#include "libop/base/clock.h"
#include "libop/elf/debug_files.h"
#include "libop/elf/section_contents.h"
#include "libop/elf/symbols/names_only.h"

namespace op {
namespace {

// Copying this much takes about as long as starting a recording.
constexpr uint64_t kMaxWholeCopyBytes = 16 << 20;
constexpr uint64_t kJustInstalledNs = 3600 * kSecondNs;

// Version managers keep what they install in a hidden directory at home. Bazel builds in ~/.cache.
constexpr const char* kBuildPlaces[] = {"/usr/src", "/usr/local/src", "/root/.cache",
                                        "/home/*/.cache"};
constexpr const char* kInstallPlaces[] = {"/usr",     "/bin",       "/sbin",
                                          "/lib*",    "/opt",       "/nix",
                                          "/gnu",     "/snap",      "/var/lib/flatpak",
                                          "/root/.*", "/home/*/.*", "/home/linuxbrew"};
constexpr const char* kInstallDirectories[] = {"site-packages", "node_modules", "*conda[0-9]",
                                               "miniforge*"};

bool is_installed_at(const Path& path) {
  const auto lies_in = [&](const char* place) {
    return fnmatch(place, path.c_str(), FNM_PATHNAME | FNM_LEADING_DIR) == 0;
  };
  const auto passes_through = [&](const char* name) {
    return std::any_of(path.begin(), path.end(),
                       [&](const Path& part) { return fnmatch(name, part.c_str(), 0) == 0; });
  };
  return std::ranges::any_of(kInstallDirectories, passes_through) ||
         (std::ranges::any_of(kInstallPlaces, lies_in) &&
          std::ranges::none_of(kBuildPlaces, lies_in));
}

// Whole copies leave most of the room to the names of the binaries that come later.
bool is_cheap_to_copy(const ElfFile& file, const ProfileSink& sink) {
  return file.size() <= std::min(kMaxWholeCopyBytes, sink.room_for_own_builds() / 8);
}

void keep_as_debug_file(ProfileSink& sink, const Image& image, const ElfFile& file,
                        ImageCopy copy) {
  copy.is_debug_file = true;
  if (!is_cheap_to_copy(file, sink)) {
    std::optional<NamesOnlyFile> names = plan_names_only_file(file);
    if (!names) return;
    copy.head = std::move(names->headers);
    copy.ranges.clear();
    for (const Section* section : names->sections) {
      copy.ranges.push_back({section->offset.value, section->size});
    }
  }
  if (copy.size() <= sink.room_for_own_builds()) sink.keep_image(image, copy);
}

ImageCopy guarded_copy(const ElfFile& file) {
  ImageCopy copy = copy_of_file(file.fd());
  copy.world_readable = anyone_could_read(file.fd());
  return copy;
}

}  // namespace

bool is_own_build(const Path& path, uint64_t age_ns) {
  if (path.filename() == heap::kShimName) return false;  // it is unwound through, but never shown
  return age_ns < kJustInstalledNs || !is_installed_at(path);
}

void keep_own_build(ProfileSink& sink, const Image& image, int fd, uint64_t modified_ns) {
  // Opened again, since another thread unwinds with the first.
  const std::unique_ptr<ElfFile> binary = ElfFile::open(UniqueFd(fcntl(fd, F_DUPFD_CLOEXEC, 0)));
  if (!binary) return;
  ImageCopy copy = guarded_copy(*binary);
  if (copy.modified_ns != modified_ns) return;

  const bool is_whole = is_cheap_to_copy(*binary, sink);
  if (is_whole) sink.keep_image(image, copy);
  const FoundFile debug_file = find_debug_section(*binary, "info") == nullptr
                                   ? find_debug_file(*binary, image.path, image.path, {})
                                   : FoundFile();
  if (debug_file) {
    keep_as_debug_file(sink, image, *debug_file.elf, guarded_copy(*debug_file.elf));
  } else if (!is_whole) {
    keep_as_debug_file(sink, image, *binary, std::move(copy));
  }
}

}  // namespace op
