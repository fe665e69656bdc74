#include "daemon/record/system/live_binary.h"

#include <sys/auxv.h>

#include "daemon/record/system/proc_files.h"
#include "daemon/record/system/public_files.h"
#include "libop/elf/debug_files.h"
#include "libop/elf/identity.h"

namespace op {
namespace {

ImageIdentity image_identity_of(const ElfFile& file) {
  FileIdentity identity = identify(file);
  return {std::move(identity.build_id), identity.size, identity.content_hash};
}

bool same_time(const timespec& a, const timespec& b) {
  return a.tv_sec == b.tv_sec && a.tv_nsec == b.tv_nsec;
}

}  // namespace

LiveBinary::LiveBinary(std::string path, UniqueFd fd, ImageKind kind)
    : Binary({.kind = kind, .path = std::move(path), .identity = {.size = 1, .content_hash = 1}}),
      fd_(std::move(fd)) {
  if (fd_) fstat(fd_.get(), &opened_);
}

std::shared_ptr<LiveBinary> LiveBinary::own_vdso() {
  auto vdso = std::make_shared<LiveBinary>("[vdso]", UniqueFd(), ImageKind::vdso);
  vdso->identified_ = true;
  const uint64_t start = getauxval(AT_SYSINFO_EHDR);
  for (const auto& region : parse_maps(try_read_file("/proc/self/maps").value_or(""))) {
    if (region.mapping.start.value != start) continue;
    vdso->vdso_bytes_.assign(reinterpret_cast<const char*>(start), region.mapping.size);
  }
  vdso->elf_ = ElfFile::from_bytes(vdso->vdso_bytes_);
  if (vdso->elf_) vdso->image_.identity = image_identity_of(*vdso->elf_);
  return vdso;
}

const Image& LiveBinary::identify() {
  if (std::exchange(identified_, true) || !has_same_contents()) return image_;
  elf_ = ElfFile::open(std::move(fd_));
  if (elf_) image_.identity = image_identity_of(*elf_);
  return image_;
}

UnwindTable* LiveBinary::unwind_table() {
  identify();
  if (elf_ && !unwind_table_) {
    unwind_table_ = std::make_unique<UnwindTable>(
        *elf_, [this] { return find_debug_file(*elf_, path(), path(), {"/"}).elf; });
  }
  return unwind_table_.get();
}

bool LiveBinary::is_untouched() const {
  struct stat now {};
  return fstat(fd(), &now) == 0 && same_time(now.st_ctim, opened_.st_ctim) && has_same_contents();
}

bool LiveBinary::has_same_contents() const {
  struct stat now {};
  return fstat(fd(), &now) == 0 && now.st_size == opened_.st_size &&
         same_time(now.st_mtim, opened_.st_mtim);
}

void LiveBinary::let_go() {
  identify();
  elf_.reset();
  fd_.reset();
}

void LiveBinary::keep_if_needed(ProfileSink& sink, uint64_t sink_number) {
  if (sampled_in_ != sink_number || kept_in_ == sink_number || !elf_) return;
  if (!vdso_bytes_.empty()) {
    sink.keep_image(image_, vdso_bytes_, true);
  } else {
    if (is_at_its_path()) return;
    // The collecting thread reads by offset only, so the descriptor's position is ours.
    lseek(fd(), 0, SEEK_SET);
    const auto bytes = read_all(fd(), kMaxKeptImageBytes);
    if (bytes && has_same_contents()) sink.keep_image(image_, *bytes, anyone_could_read(fd()));
  }
  kept_in_ = sink_number;
}

bool LiveBinary::is_at_its_path() const {
  struct stat there {};
  if (stat(path().c_str(), &there) != 0) return false;
  if (there.st_dev == opened_.st_dev && there.st_ino == opened_.st_ino) return true;
  const auto other = ElfFile::open(path());
  return other && other->size() == elf_->size() && image_identity_of(*other) == image_.identity;
}

}  // namespace op
