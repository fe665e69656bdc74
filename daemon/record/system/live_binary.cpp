#include "daemon/record/system/live_binary.h"

#include <fmt/core.h>
#include <sys/auxv.h>

#include "daemon/record/system/image_identity.h"
#include "daemon/record/system/own_builds.h"
#include "daemon/runtimes/runtimes.h"
#include "daemon/sources/proc/process_maps.h"
#include "daemon/sources/proc/public_files.h"
#include "libop/base/file_time.h"
#include "libop/elf/debug_files.h"

namespace op {
namespace {

ImageIdentity no_files_identity() {
  return {.size = 1, .content_hash = 1};
}

// A debug file without a build ID is read whole for its checksum, and any user can make a huge one.
bool is_quick_to_check(const Path& debug_file) {
  constexpr uint64_t kMaxBytes = uint64_t{1} << 30;
  std::error_code missing;
  return std::filesystem::file_size(debug_file, missing) <= kMaxBytes;
}

}  // namespace

LiveBinary::LiveBinary(std::string path, UniqueFd fd, ImageKind kind)
    : Binary({.kind = kind, .path = std::move(path), .identity = no_files_identity()}),
      fd_(std::move(fd)) {
  if (fd_) fstat(fd_.get(), &opened_);
}

std::shared_ptr<LiveBinary> LiveBinary::own_vdso() {
  auto vdso = std::make_shared<LiveBinary>("[vdso]", UniqueFd(), ImageKind::vdso);
  vdso->identified_ = true;
  const uint64_t start = getauxval(AT_SYSINFO_EHDR);
  for (const auto& region : parse_code_maps(try_read_file("/proc/self/maps").value_or(""))) {
    if (region.mapping.start.value != start) continue;
    vdso->elf_ = ElfFile::from_bytes({reinterpret_cast<const char*>(start), region.mapping.size});
  }
  if (vdso->elf_) vdso->image_.identity = image_identity_of(*vdso->elf_);
  return vdso;
}

std::shared_ptr<LiveBinary> LiveBinary::loaded_copy(std::string path, std::string bytes) {
  // As the hash of its names, this lets any build with its build ID match, and yet keeps the copy,
  // which has few names, from being taken for the whole file.
  constexpr uint64_t kNamesNotKnown = UINT64_MAX;
  auto copy = std::make_shared<LiveBinary>(std::move(path), UniqueFd());
  copy->identified_ = copy->is_loaded_copy_ = true;
  copy->elf_ = ElfFile::from_bytes(std::move(bytes));
  if (!copy->elf_) return copy;
  ImageIdentity& identity = copy->image_.identity = image_identity_of(*copy->elf_);
  if (!identity.build_id.empty()) identity.content_hash = kNamesNotKnown;
  return copy;
}

std::shared_ptr<LiveBinary> LiveBinary::member(FileOffset start, uint64_t size) const {
  auto member = std::make_shared<LiveBinary>(fmt::format("{}@{:#x}", path(), start.value),
                                             UniqueFd(fcntl(fd(), F_DUPFD_CLOEXEC, 0)));
  member->member_start_ = start;
  member->member_size_ = size;
  return member;
}

void LiveBinary::disown() {
  disowned_ = Image{.path = path(), .identity = no_files_identity()};
}

std::string LiveBinary::read(FileOffset offset, size_t size) {
  identify();
  return elf_ ? elf_->read(offset, size) : std::string();
}

const Image& LiveBinary::identify() {
  if (disowned_) return *disowned_;
  if (std::exchange(identified_, true) || !has_same_contents()) return image_;
  elf_ = member_size_ != 0 ? ElfFile::from_bytes(read_at(fd(), member_start_.value, member_size_))
                           : ElfFile::open(std::move(fd_));
  if (elf_) image_.identity = image_identity_of(*elf_);
  return image_;
}

UnwindTable* LiveBinary::unwind_table() {
  identify();
  if (elf_ && !unwind_table_) {
    unwind_table_ = std::make_unique<UnwindTable>(*elf_, [this] {
      return find_debug_file(*elf_, path(), path(), {"/"}, is_quick_to_check).elf;
    });
    unwind_table_->set_runtime(read_runtime_rules(*elf_));
  }
  return unwind_table_.get();
}

bool LiveBinary::is_untouched() const {
  struct stat now {};
  return fstat(fd(), &now) == 0 && changed_ns(now) == changed_ns(opened_) && has_same_contents();
}

bool LiveBinary::has_same_contents() const {
  struct stat now {};
  return fstat(fd(), &now) == 0 && now.st_size == opened_.st_size &&
         modified_ns(now) == modified_ns(opened_);
}

void LiveBinary::let_go() {
  identify();
  elf_.reset();
  fd_.reset();
}

void LiveBinary::keep_if_needed(ProfileSink& sink, uint64_t sink_number) {
  if (sampled_in_ != sink_number || kept_in_ == sink_number || !elf_) return;
  if (elf_->fd() < 0) {
    const bool is_public = fd_ ? anyone_could_read(fd()) : !is_loaded_copy_;
    sink.keep_image(image_,
                    {.head = elf_->read(FileOffset(), elf_->size()), .world_readable = is_public});
  } else {
    if (is_at_its_path()) return keep_if_own_build(sink, sink_number);
    ImageCopy copy = copy_of_file(fd());
    copy.world_readable = anyone_could_read(fd());
    if (copy.size() <= kMaxKeptImageBytes && has_same_contents()) {
      sink.keep_image(image_, copy);
    } else {
      keep_if_own_build(sink, sink_number);
    }
  }
  kept_in_ = sink_number;
}

void LiveBinary::keep_if_own_build(ProfileSink& sink, uint64_t sink_number) {
  if (std::exchange(own_build_kept_in_, sink_number) == sink_number) return;
  const uint64_t built_ns = modified_ns(opened_);
  if (is_own_build(path(), wall_clock_ns() - built_ns) && sink.room_for_own_builds() != 0) {
    keep_own_build(sink, image_, fd(), built_ns);
  }
}

bool LiveBinary::is_at_its_path() const {
  struct stat there {};
  if (stat(path().c_str(), &there) != 0) return false;
  if (there.st_dev == opened_.st_dev && there.st_ino == opened_.st_ino) return true;
  const auto other = ElfFile::open(path());
  return other && other->size() == elf_->size() && image_identity_of(*other) == image_.identity;
}

}  // namespace op
