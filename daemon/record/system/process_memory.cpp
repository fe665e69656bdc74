#include "daemon/record/system/process_memory.h"

#include <elf.h>
#include <fmt/core.h>

#include <algorithm>
#include <optional>

#include "daemon/record/system/elf_layout.h"
#include "daemon/record/system/live_binary.h"
#include "daemon/sources/proc/process_maps.h"
#include "libop/base/files/files.h"

namespace op {
namespace {

UniqueFd open_memory(int32_t tid) {
  return open_regular(fmt::format("/proc/{}/mem", tid));
}

// Empty unless all of it could be read.
std::string read_loaded_parts(int memory, const ElfLayout& layout, uint64_t header_address) {
  const auto first = std::ranges::find(layout.parts, uint32_t{PT_LOAD}, &ElfLayout::Part::type);
  if (first == layout.parts.end() || layout.size > kMaxKeptImageBytes) return {};
  const uint64_t bias = header_address - (first->address - first->offset);
  std::string bytes;
  for (const ElfLayout::Part& part : layout.parts) {
    if (part.type != PT_LOAD && part.type != PT_DYNAMIC) continue;
    bytes.resize(std::max<uint64_t>(bytes.size(), part.offset + part.size));
    if (part.type == PT_LOAD && (part.flags & (PF_W | PF_X)) == PF_W) continue;
    const std::string piece = read_at(memory, bias + part.address, part.size);
    if (piece.size() != part.size) return {};
    bytes.replace(part.offset, piece.size(), piece);
  }
  undo_loading(bytes, layout, bias);
  return bytes;
}

// A program may copy only its code and leave the rest of the page blank.
bool is_copy_of(std::string_view page, std::string_view original) {
  constexpr size_t kFewestBytes = 16;
  const size_t first = page.find_first_not_of('\0');
  if (first == std::string_view::npos || first >= original.size()) return false;
  page = page.substr(first, page.find_last_not_of('\0') + 1 - first);
  return page.size() >= kFewestBytes && original.substr(first).starts_with(page);
}

}  // namespace

LoadedCopy copy_loaded_binary(const MappingRecord& mapping,
                              const std::vector<ProcessSnapshot::Region>& regions) {
  constexpr int kMostRegionsBeforeCode = 4;
  const UniqueFd memory = open_memory(mapping.pid);
  LoadedCopy copy;
  int tries_left = kMostRegionsBeforeCode;
  for (auto region = regions.rbegin(); region != regions.rend() && tries_left > 0; ++region) {
    const MappingRecord& head = region->mapping;
    if (head.start > mapping.start) continue;
    --tries_left;
    const std::string bytes = read_at(memory.get(), head.start.value, kElfHeadBytes);
    copy.was_readable |= !bytes.empty();
    const std::optional<ElfLayout> layout = parse_elf_layout(bytes);
    if (!layout || head.offset.value != 0) continue;
    // lld's code starts in the page of the header, which is therefore mapped twice.
    const auto is_misplaced = [&](const ElfLayout::Part& part) {
      return part.type == PT_LOAD && (part.flags & PF_X) == 0 && part.offset == 0;
    };
    if (head.executable && std::ranges::any_of(layout->parts, is_misplaced)) continue;
    copy.bytes = read_loaded_parts(memory.get(), *layout, head.start.value);
    copy.was_readable = !copy.bytes.empty();
    break;
  }
  return copy;
}

std::vector<Mapping> find_code_in_memory(int32_t tid, const Mapping& covered) {
  constexpr uint64_t kPageBytes = 4096;
  constexpr int kMostMissesInARow = 16;
  const UniqueFd memory = open_memory(tid);
  const auto page_is_a_copy = [&](RuntimeAddress page) {
    return is_copy_of(read_at(memory.get(), page.value, kPageBytes),
                      covered.binary->read(covered.offset_of(page), kPageBytes));
  };
  std::vector<Mapping> copies;
  int misses = 0;
  for (RuntimeAddress page = covered.start; page < covered.end && misses < kMostMissesInARow;
       page = page + kPageBytes) {
    misses = page_is_a_copy(page) ? 0 : misses + 1;
    if (misses > 0) continue;
    if (copies.empty() || copies.back().end != page) {
      copies.push_back({page, page, covered.offset_of(page), covered.binary});
    }
    copies.back().end = page + kPageBytes;
  }
  if (copies.empty()) return copies;

  // We look some time after the event. By now a library may have been loaded there once more.
  const RuntimeAddress start = copies.front().start;
  for (const ProcessSnapshot::Region& region : read_maps(tid)) {
    const bool holds_it = start - region.mapping.start < region.mapping.size;
    if (holds_it && without_deleted_mark(region.path) == covered.binary->path()) return {};
  }
  return page_is_a_copy(start) ? copies : std::vector<Mapping>();
}

}  // namespace op
