#include "daemon/record/perf_data/recorded_binary.h"

#include <linux/fs.h>
#include <sys/ioctl.h>
#include <sys/sysmacros.h>
#include <sys/utsname.h>

#include "daemon/record/system/image_identity.h"
#include "daemon/runtimes/runtimes.h"
#include "libop/base/file_time.h"
#include "libop/base/text.h"
#include "libop/elf/debug_files.h"
#include "libop/elf/vdso.h"

namespace op {
namespace {

// No file has it, so reports use only a binary that the user points them to.
constexpr uint64_t kUnprovenInode = UINT64_MAX;

Image image_of_recorded(const MappingRecord& mapping) {
  const std::string_view path = without_deleted_mark(mapping.path);
  return {.kind = path.starts_with("[vdso") ? ImageKind::vdso : ImageKind::file,
          .path = std::string(path),
          .identity = {.build_id = std::string(mapping.build_id)}};
}

}  // namespace

RecordedBinary::RecordedBinary(const MappingRecord& mapping, const Recording& recording)
    : Binary(image_of_recorded(mapping)),
      recording_(recording),
      recorded_path_(mapping.path),
      recorded_file_(mapping.file),
      is_64_bit_(mapping.start.value > UINT32_MAX),
      has_own_build_id_(!mapping.build_id.empty()) {}

const Image& RecordedBinary::identify() {
  if (!identified_) find_file();
  return image_;
}

UnwindTable* RecordedBinary::unwind_table() {
  if (!unwind_table_ && !missed_) {
    file_ = find_file();
    missed_ = !file_;
    if (file_) {
      unwind_table_ = std::make_unique<UnwindTable>(*file_, [this] {
        std::vector<Path> roots = recording_.search.image_paths;
        if (!recording_.search.root.empty()) roots.push_back(recording_.search.root);
        roots.emplace_back("/");
        return find_debug_file(*file_, found_at_, image_.path, roots).elf;
      });
      unwind_table_->set_runtime(read_runtime_rules(*file_));
    }
  }
  return unwind_table_.get();
}

void RecordedBinary::doubt_listed_build_id() {
  if (has_own_build_id_ || std::exchange(list_is_doubted_, true)) return;
  image_.identity = {};
  identified_ = false;
}

std::string RecordedBinary::listed_build_id() const {
  const auto& listed = recording_.header.build_ids;
  const auto entry = listed.find(recorded_path_);
  // perf lists "[vdso]" for its own word size only.
  const bool is_other_vdso =
      is_vdso() && !is_64_bit_ && recording_.header.machine.architecture.ends_with("64");
  if (entry == listed.end() || is_other_vdso || list_is_doubted_) return {};
  return was_replaced_while_recording() ? std::string() : entry->second;
}

// As when a program is rebuilt during a long run of it.
bool RecordedBinary::was_replaced_while_recording() const {
  constexpr uint64_t kFinishingNs = 60 * kSecondNs;  // from perf's last sample to its last write
  const PerfDataHeader& header = recording_.header;
  struct stat status {};
  utsname machine{};
  if (stat(image_.path.c_str(), &status) != 0 ||
      status.st_dev != makedev(recorded_file_.major, recorded_file_.minor) ||
      uname(&machine) != 0 || header.machine.host_name != machine.nodename) {
    return false;
  }
  const uint64_t change_ns = changed_ns(status);
  const uint64_t end_ns = recording_.search.recorded_ns;
  const uint64_t length_ns = header.last_sample_time - header.first_sample_time + kFinishingNs;
  if (change_ns > end_ns || end_ns - change_ns > length_ns) return false;
  const std::unique_ptr<ElfFile> file = ElfFile::open(Path(image_.path));
  return file && !is_the_mapped_inode(*file);
}

std::unique_ptr<ElfFile> RecordedBinary::find_file() {
  ImageIdentity& identity = image_.identity;
  if (!identified_ && !has_own_build_id_) identity.build_id = listed_build_id();
  std::unique_ptr<ElfFile> file =
      identity.build_id.empty() ? find_without_build_id() : find_by_build_id();
  if (!file) found_at_.clear();
  if (std::exchange(identified_, true) || !identity.build_id.empty()) return file;

  // An inode is soon used again, so reports get something better to know the file by.
  if (file) {
    identity = image_identity_of(*file);
  } else if (!is_vdso()) {
    identity.inode = kUnprovenInode;
  }
  return file;
}

std::unique_ptr<ElfFile> RecordedBinary::open_candidate(const Path& path) {
  found_at_ = path;
  std::unique_ptr<ElfFile> file = ElfFile::open(path);
  const Section* text = file ? file->find_section(".text") : nullptr;
  const bool is_debug_file = text != nullptr && !text->has_contents();
  return is_debug_file ? nullptr : std::move(file);
}

std::vector<Path> RecordedBinary::places_given() const {
  const RecordedBinarySearch& search = recording_.search;
  const Path path(image_.path);
  std::vector<Path> places;
  if (!search.root.empty()) places.push_back(search.root / path.relative_path());
  for (const Path& directory : search.image_paths) {
    places.insert(places.end(), {directory / path.relative_path(), directory / path.filename()});
  }
  return places;
}

std::unique_ptr<ElfFile> RecordedBinary::find_by_build_id() {
  const std::string& wanted = image_.identity.build_id;
  std::vector<Path> places;
  if (is_vdso()) {
    std::unique_ptr<ElfFile> own = ElfFile::from_bytes(std::string(own_vdso_bytes()));
    if (own && own->build_id() == wanted) return own;
  } else {
    places = places_given();
    places.insert(places.begin(), image_.path);
  }
  if (const Path& cache = recording_.search.build_id_cache; !cache.empty()) {
    const std::string hex = to_hex(wanted);
    const Path entry = cache / ".build-id" / hex.substr(0, 2) / hex.substr(2);
    places.insert(places.end(), {entry / "elf", entry / "vdso", entry});
  }
  for (const Path& place : places) {
    std::unique_ptr<ElfFile> file = open_candidate(place);
    if (file && file->build_id() == wanted) return file;
  }
  return nullptr;
}

std::unique_ptr<ElfFile> RecordedBinary::find_without_build_id() {
  if (is_vdso()) {
    const bool is_ours = is_64_bit_ && recording_.kernel.is_running();
    return is_ours ? ElfFile::from_bytes(std::string(own_vdso_bytes())) : nullptr;
  }
  for (const Path& place : places_given()) {
    if (std::unique_ptr<ElfFile> file = open_candidate(place)) return file;
  }
  std::unique_ptr<ElfFile> file = open_candidate(image_.path);
  return file && is_the_mapped_inode(*file) ? std::move(file) : nullptr;
}

// A linker deletes its output and creates it again, often with the same inode number.
bool RecordedBinary::is_the_mapped_inode(const ElfFile& file) const {
  struct stat status {};
  if (fstat(file.fd(), &status) != 0 || status.st_ino != recorded_file_.inode) return false;
  const uint64_t recorded_ns = recording_.search.recorded_ns;
  if (recorded_ns != 0 && modified_ns(status) > recorded_ns) return false;
  long generation = 0;
  return recorded_file_.generation == 0 || ioctl(file.fd(), FS_IOC_GETVERSION, &generation) != 0 ||
         static_cast<uint32_t>(generation) == static_cast<uint32_t>(recorded_file_.generation);
}

void RecordedBinary::keep_if_needed(ProfileSink& sink, uint64_t /*sink_number*/) {
  const bool is_elsewhere = !found_at_.empty() && found_at_ != image_.path;
  if (std::exchange(kept_, true) || !(is_elsewhere || is_vdso())) return;
  const std::unique_ptr<ElfFile> file = find_file();
  if (!file || file->size() > kDefaultReadLimit) return;
  sink.keep_image(image_, file->fd() >= 0
                              ? copy_of_file(file->fd())
                              : ImageCopy{.head = file->read(FileOffset(), file->size()),
                                          .world_readable = true});
}

}  // namespace op
