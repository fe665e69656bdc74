#include "daemon/record/perf_data/recorded_system.h"

#include <elf.h>
#include <sys/stat.h>

#include <utility>

namespace op {
namespace {

bool is_recorded_raw_code(const MappingRecord& mapping) {
  if (!mapping.build_id.empty()) return false;
  if (is_memfd(mapping.path)) return true;
  const UniqueFd file = open_regular(mapping.path);
  struct stat status {};
  return file && fstat(file.get(), &status) == 0 && status.st_ino == mapping.file.inode &&
         read_at(file.get(), 0, SELFMAG) != ELFMAG;
}

}  // namespace

std::shared_ptr<Binary> RecordedSystem::open_binary(const MappingRecord& mapping, uint64_t) {
  const bool is_small_vdso = mapping.path == "[vdso]" && mapping.start.value <= UINT32_MAX;
  const auto [entry, is_new] = binaries_.try_emplace(Key(
      mapping.path, mapping.build_id, mapping.file.inode, mapping.file.generation, is_small_vdso));
  std::shared_ptr<RecordedBinary>& binary = entry->second;
  if (!is_new || is_recorded_raw_code(mapping)) return binary;
  binary = std::make_shared<RecordedBinary>(mapping, recording_);
  note_place(*binary, mapping);
  return binary;
}

// perf lists one build ID for a path: that of the file which is there when it finishes.
void RecordedSystem::note_place(RecordedBinary& binary, const MappingRecord& mapping) {
  const FileId& file = mapping.file;
  Place& place = places_[{std::string(mapping.path), file.major, file.minor}];
  // The mappings that perf reads from /proc have no generation.
  const bool is_inode_reused = file.generation != 0 && place.file.generation != 0 &&
                               file.generation != place.file.generation;
  if (place.file.inode != 0 && (file.inode != place.file.inode || is_inode_reused)) {
    place.had_several_files = true;
  }
  place.file = file;
  place.trusting.push_back(&binary);
  if (!place.had_several_files) return;
  for (RecordedBinary* each : std::exchange(place.trusting, {})) each->doubt_listed_build_id();
}

std::vector<std::string> RecordedSystem::binaries_missed() const {
  constexpr size_t kMostNamed = 5;
  std::vector<std::string> paths;
  for (const auto& [key, binary] : binaries_) {
    if (binary && binary->was_missed() && paths.size() < kMostNamed)
      paths.push_back(binary->path());
  }
  return paths;
}

}  // namespace op
