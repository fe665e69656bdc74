#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "libop/base/addresses.h"

namespace op {

struct AddressRange {
  LinkAddress start;
  LinkAddress end;  // one past the last byte

  uint64_t size() const { return end - start; }
  bool contains(LinkAddress address) const { return address >= start && address < end; }
  bool operator==(const AddressRange&) const = default;
};

struct ProgramHeader {
  uint32_t type = 0;   // PT_*
  uint32_t flags = 0;  // PF_*
  FileOffset offset;
  LinkAddress address;
  uint64_t file_size = 0;
  uint64_t memory_size = 0;
  uint64_t alignment = 0;

  bool is_executable() const;
};

struct Segment {
  FileOffset offset;
  LinkAddress address;
  uint64_t size = 0;  // in the file
  bool executable = false;
};

// Converts by exact byte ranges, never by pages: lld puts several segments in one page of the file.
class SegmentMap {
 public:
  SegmentMap() = default;
  explicit SegmentMap(std::vector<Segment> segments);

  std::optional<LinkAddress> address_of(FileOffset offset) const;
  std::optional<FileOffset> offset_of(LinkAddress address) const;
  const Segment* segment_at(LinkAddress address) const;  // null if there is none
  const std::vector<Segment>& all() const { return segments_; }

 private:
  std::vector<Segment> segments_;  // the executable ones first
};

SegmentMap loaded_segments(std::span<const ProgramHeader> headers);

// Where the code was in the binary that a separate debug file was made from. Code whose place is
// not certain is left out. The binary's first segment started at `first_offset` or soon after.
SegmentMap original_segments(std::span<const ProgramHeader> debug_headers, FileOffset first_offset);

}  // namespace op
