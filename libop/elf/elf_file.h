#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "libop/base/files/files.h"
#include "libop/elf/segments.h"

struct Elf;

namespace op {

struct Section {
  std::string name;
  uint32_t index = 0;
  uint32_t type = 0;   // SHT_*
  uint64_t flags = 0;  // SHF_*
  LinkAddress address;
  FileOffset offset;
  uint64_t size = 0;
  uint32_t link = 0;
  uint32_t info = 0;

  bool is_code() const;
  bool has_contents() const;  // false for the hollow sections of a separate debug file
  AddressRange range() const { return {address, address + size}; }
};

// A 32-bit or 64-bit ELF file of either byte order, for one thread at a time. The file is untrusted
// and may shrink at any moment, so it is read piece by piece and never mapped.
//
// A relocatable file (a kernel module) has no addresses of its own. Here .text is at 0 and its
// other sections follow, each as a segment. A file without a section table gets stand-ins for its
// sections, and a separate debug file the segments of its binary.
class ElfFile {
 public:
  // Each gives null unless it finds a readable ELF file. Only the headers are read. The
  // first throws if this process has run out of descriptors.
  static std::unique_ptr<ElfFile> open(const Path& path);
  static std::unique_ptr<ElfFile> open(UniqueFd fd);
  static std::unique_ptr<ElfFile> from_bytes(std::string bytes);

  ElfFile(const ElfFile&) = delete;
  ElfFile& operator=(const ElfFile&) = delete;
  ~ElfFile();

  uint16_t machine() const { return machine_; }  // EM_*
  uint16_t type() const { return type_; }        // ET_*
  bool is_64_bit() const { return is_64_bit_; }
  size_t word_bytes() const { return is_64_bit_ ? 8 : 4; }
  bool is_big_endian() const { return is_big_endian_; }
  LinkAddress entry_point() const { return entry_point_; }
  const std::string& build_id() const { return build_id_; }  // raw bytes; may be empty
  uint64_t size() const { return size_; }
  std::optional<LinkAddress> unwind_index() const { return unwind_index_; }  // .eh_frame_hdr

  bool has_section_table() const { return has_section_table_; }
  // False for a separate debug file.
  bool holds_code() const { return holds_code_; }
  // Whether the section has contents, all of which are in the file.
  bool holds(const Section& section) const;

  const SegmentMap& segments() const { return segments_; }
  const std::vector<Section>& sections() const { return sections_; }  // by index
  const Section* find_section(std::string_view name) const;
  const Section* code_section_at(LinkAddress address) const;

  // These give fewer bytes than were asked for where the file, or the segment, ends.
  std::string read(FileOffset offset, uint64_t size) const;
  std::string read(LinkAddress address, uint64_t size) const;
  // As stored: see section_contents() for compressed sections.
  std::string read(const Section& section) const;
  // Read once, and kept for as long as the file. Empty unless the file holds() it.
  std::string_view lasting_contents(const Section& section) const;
  // Gives the number of bytes. Unlike the rest of this class, reads may run side by side.
  size_t read_into(FileOffset offset, std::span<char> out) const;
  // Without a copy, for a file that was made from bytes; else empty.
  std::string_view view(const Section& section) const;

  int fd() const { return fd_.get(); }  // -1 if made from bytes
  Elf* handle() const { return elf_; }

 private:
  ElfFile() = default;
  bool load();
  void load_sections();
  void load_segments();
  FileOffset first_segment_offset(std::span<const ProgramHeader> headers) const;
  void lay_out_relocatable();

  UniqueFd fd_;
  std::string bytes_;
  Elf* elf_ = nullptr;
  uint64_t size_ = 0;
  uint16_t machine_ = 0;
  uint16_t type_ = 0;
  bool is_64_bit_ = true;
  bool is_big_endian_ = false;
  bool has_section_table_ = false;
  bool holds_code_ = true;
  LinkAddress entry_point_;
  std::optional<LinkAddress> unwind_index_;
  std::string build_id_;
  SegmentMap segments_;
  std::vector<Section> sections_;
  mutable std::map<uint32_t, std::string> lasting_contents_;  // by section
};

// The build ID in a run of ELF notes, such as /sys/kernel/notes; empty if there is none.
std::string build_id_in_notes(std::string_view notes, bool big_endian = false,
                              size_t alignment = 4);

}  // namespace op
