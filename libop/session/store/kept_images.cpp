#include "libop/session/store/kept_images.h"

#include <sys/stat.h>

#include "libop/base/clock.h"
#include "libop/base/error.h"
#include "libop/base/file_time.h"
#include "libop/session/format/manifest.h"

namespace op {
namespace {

bool is_as_modified(const ImageCopy& copy) {
  struct stat status {};
  return copy.fd < 0 || (fstat(copy.fd, &status) == 0 && modified_ns(status) == copy.modified_ns);
}

void append_checksum(const Directory& session, const std::string& name, uint64_t checksum) {
  ChecksumList addition;
  addition.set(name, checksum);
  const UniqueFd list = session.open_for_writing(kChecksumsName);
  const off_t end = lseek(list.get(), 0, SEEK_END);
  // A full disk may have cut the last line short.
  const bool is_cut = end > 0 && read_at(list.get(), static_cast<uint64_t>(end) - 1, 1) != "\n";
  write_all(list.get(), (is_cut ? "\n" : "") + addition.text(), session.path_of(kChecksumsName));
}

// Nothing if the original changed meanwhile. It is not synced, since a checksum shows what a crash
// has torn.
std::optional<uint64_t> write_copy(const Directory& images, const std::string& name,
                                   const ImageCopy& copy) {
  const UniqueFd file = images.open_for_writing(name, copy.world_readable ? 0644 : 0600);
  const std::string path = images.path_of(name);
  const std::optional<uint64_t> checksum =
      stream_with_checksum(copy.head, copy.fd, copy.ranges,
                           [&](std::string_view piece) { write_all(file.get(), piece, path); });
  const timespec times[] = {{.tv_nsec = UTIME_OMIT}, to_timespec(copy.modified_ns)};
  if (copy.fd >= 0) futimens(file.get(), times);
  return is_as_modified(copy) ? checksum : std::nullopt;
}

}  // namespace

uint64_t kept_image_bytes(const Directory& session) {
  if (!session.has(kKeptImagesName)) return 0;
  const Directory images = session.subdirectory(kKeptImagesName);
  uint64_t total = 0;
  for (const std::string& name : images.list()) {
    struct stat status {};
    if (fstatat(images.fd(), name.c_str(), &status, AT_SYMLINK_NOFOLLOW) == 0) {
      total += static_cast<uint64_t>(status.st_size);
    }
  }
  return total;
}

void store_image_copy(const Directory& session, const Image& image, const ImageCopy& copy,
                      uint64_t allowance) {
  const Directory images = session.subdirectory(kKeptImagesName);
  const std::string name = kept_image_name(image) + (copy.is_debug_file ? ".debug" : "");
  if (images.has(name) || kept_image_bytes(session) + copy.size() > allowance) return;
  const std::string draft = name + ".new";
  images.remove(draft);
  try {
    if (const std::optional<uint64_t> checksum = write_copy(images, draft, copy)) {
      append_checksum(session, Path(kKeptImagesName) / name, *checksum);
      images.rename(draft, name);
    }
  } catch (const Error&) {
    images.remove(draft);
    throw;
  }
  images.remove(draft);
}

}  // namespace op
