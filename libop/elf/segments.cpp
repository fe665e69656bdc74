#include "libop/elf/segments.h"

#include <elf.h>

#include <algorithm>

namespace op {

bool ProgramHeader::is_executable() const {
  return (flags & PF_X) != 0;
}

SegmentMap::SegmentMap(std::vector<Segment> segments) : segments_(std::move(segments)) {
  std::stable_partition(segments_.begin(), segments_.end(),
                        [](const Segment& segment) { return segment.executable; });
}

std::optional<LinkAddress> SegmentMap::address_of(FileOffset offset) const {
  for (const Segment& segment : segments_) {
    if (offset >= segment.offset && offset - segment.offset < segment.size) {
      return segment.address + (offset - segment.offset);
    }
  }
  return std::nullopt;
}

std::optional<FileOffset> SegmentMap::offset_of(LinkAddress address) const {
  const Segment* segment = segment_at(address);
  if (segment == nullptr) return std::nullopt;
  return segment->offset + (address - segment->address);
}

const Segment* SegmentMap::segment_at(LinkAddress address) const {
  for (const Segment& segment : segments_) {
    if (address >= segment.address && address - segment.address < segment.size) return &segment;
  }
  return nullptr;
}

SegmentMap loaded_segments(std::span<const ProgramHeader> headers) {
  std::vector<Segment> segments;
  for (const ProgramHeader& header : headers) {
    if (header.type != PT_LOAD) continue;
    segments.push_back({header.offset, header.address, header.file_size, header.is_executable()});
  }
  return SegmentMap(std::move(segments));
}

// eu-strip keeps the binary's offsets. objcopy keeps only the addresses, but linkers put each
// segment at the first free offset that suits its address.
SegmentMap original_segments(std::span<const ProgramHeader> debug_headers,
                             FileOffset first_offset) {
  const bool is_intact =
      std::all_of(debug_headers.begin(), debug_headers.end(), [](const ProgramHeader& header) {
        return header.type != PT_LOAD || !header.is_executable() ||
               header.file_size == header.memory_size;
      });
  if (is_intact) return loaded_segments(debug_headers);

  std::vector<Segment> segments;
  FileOffset free = first_offset;
  for (const ProgramHeader& header : debug_headers) {
    if (header.type != PT_LOAD) continue;
    const FileOffset offset =
        free + (header.address.value - free.value) % std::max<uint64_t>(header.alignment, 1);
    segments.push_back({offset, header.address, header.memory_size, header.is_executable()});
    if ((header.flags & PF_W) != 0) break;  // an unknown part of it was in the file
    free = offset + header.memory_size;
  }
  return SegmentMap(std::move(segments));
}

}  // namespace op
