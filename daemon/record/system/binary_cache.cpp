#include "daemon/record/system/binary_cache.h"

#include <elf.h>

#include "libop/base/files/files.h"
#include "libop/perf/tasks.h"

namespace op {
namespace {

bool is_scarce(int fd) {
  return fd >= 0 && static_cast<size_t>(fd) > descriptor_limit() / 4 * 3;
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

  Entry& entry = entries_[{mapping.file.major, mapping.file.minor, mapping.file.inode,
                           std::string(without_deleted_mark(mapping.path))}];
  if (!entry.file || !is_good_for(entry, mapping, time_ns)) {
    if (entry.file && entry.file->is_identified()) superseded_.push_back(entry.file);
    superseded_.insert(superseded_.end(), entry.members.begin(), entry.members.end());
    entry = find(mapping, time_ns);
  }
  const bool is_its_own_code =
      entry.is_binary &&
      (!entry.layout || entry.layout->has_code_in(mapping.offset.value, mapping.size));
  if (is_its_own_code) return entry.file;
  if (std::shared_ptr<Binary> member = member_for(entry, mapping)) return member;
  return entry.is_binary ? entry.file : nullptr;
}

bool BinaryCache::is_good_for(Entry& entry, const MappingRecord& mapping, uint64_t time_ns) {
  const bool was_mapped_before_the_check = time_ns < entry.checked_ns;
  if (entry.file->is_loaded_copy()) {
    // Nothing holds the inode, so only its generation tells this file from the next of its name.
    const MappingRecord& first = entry.first_mapping;
    if (mapping.file == first.file && first.file.generation != 0) return true;
    if (was_mapped_before_the_check && mapping.pid == first.pid && mapping.offset == first.offset) {
      entry.file->disown();  // what was read may have been the later file
    }
    return false;
  }
  // The inode number cannot pass to another file while we hold this one open.
  if (was_mapped_before_the_check) return true;
  entry.checked_ns = clock_.now_ns();
  return entry.file->is_untouched();
}

BinaryCache::Entry BinaryCache::find(const MappingRecord& mapping, uint64_t time_ns) {
  const uint64_t asked_ns = clock_.now_ns();
  MappedFile found =
      finder_.find(mapping, time_ns + static_cast<uint64_t>(clock_.epoch_offset_ns()));
  std::string path(without_deleted_mark(mapping.path));
  Entry entry{.is_binary = !found.is_raw_code, .first_mapping = mapping};
  entry.first_mapping.path = entry.first_mapping.build_id = {};
  has_new_file_ = true;
  if (!found.loaded_copy.empty()) {
    entry.file = LiveBinary::loaded_copy(std::move(path), std::move(found.loaded_copy));
    entry.checked_ns = clock_.now_ns();
    return entry;
  }
  // If nothing was found, the next process may still be there to ask.
  if (found.fd || found.is_raw_code) entry.checked_ns = asked_ns;
  if (found.fd) {
    const std::string head = read_at(found.fd.get(), 0, kElfHeadBytes);
    entry.is_binary = head.starts_with(ELFMAG);
    entry.layout = parse_elf_layout(head);
  }
  entry.file = std::make_shared<LiveBinary>(std::move(path), std::move(found.fd));
  if (is_scarce(entry.file->fd())) entry.file->let_go();
  return entry;
}

// A library that is stored whole in an archive, at the start of a page, can be loaded in place.
std::shared_ptr<Binary> BinaryCache::member_for(Entry& entry, const MappingRecord& mapping) {
  constexpr uint64_t kPageBytes = 4096;
  constexpr uint64_t kMostBytesBeforeCode = 64 << 20;
  const int fd = entry.file->fd();
  const uint64_t code = mapping.offset.value;
  if (fd < 0) return nullptr;
  for (const std::shared_ptr<LiveBinary>& member : entry.members) {
    if (member->holds(mapping.offset)) return member;
  }
  const auto [searched, is_new] = entry.offsets_without_member.insert(code);
  if (!is_new) return nullptr;
  const uint64_t floor = std::max(
      code - std::min(code, kMostBytesBeforeCode),
      searched == entry.offsets_without_member.begin() ? uint64_t{0} : *std::prev(searched));
  for (uint64_t start = code - code % kPageBytes; start > floor; start -= kPageBytes) {
    if (read_at(fd, start, SELFMAG) != ELFMAG) continue;
    const std::optional<ElfLayout> layout = parse_elf_layout(read_at(fd, start, kElfHeadBytes));
    if (!layout || layout->size > kMaxKeptImageBytes ||
        !layout->has_code_in(code - start, mapping.size)) {
      continue;
    }
    entry.offsets_without_member.erase(searched);
    return entry.members.emplace_back(entry.file->member(FileOffset(start), layout->size));
  }
  return nullptr;
}

std::vector<std::shared_ptr<Binary>> BinaryCache::sweep() {
  std::vector<std::shared_ptr<Binary>> identified;
  const auto is_unused = [&](const std::shared_ptr<LiveBinary>& binary) {
    const bool unused = binary.use_count() == 1;
    if (binary->is_identified()) identified.push_back(binary);
    return unused;
  };
  absl::erase_if(entries_, [&](auto& keyed) {
    std::erase_if(keyed.second.members, is_unused);
    return is_unused(keyed.second.file) && keyed.second.members.empty();
  });
  std::erase_if(superseded_, is_unused);
  finder_.sweep();
  if (vdso_) identified.push_back(vdso_);
  return identified;
}

}  // namespace op
