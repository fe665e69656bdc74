#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "libop/elf/elf_file.h"

namespace op {

// Lays out an ELF file that has sections and nothing else.
class SectionFileLayout {
 public:
  // It gets the class, byte order and machine of `like`, which must outlive it.
  explicit SectionFileLayout(const ElfFile& like);

  // Gives the section's offset.
  uint64_t add(std::string_view name, uint64_t size, LinkAddress address = {});
  // The whole file, with zeros in place of the sections' contents.
  std::string finish();

 private:
  struct Entry {
    uint64_t name;
    uint64_t offset;
    uint64_t size;
    LinkAddress address;
  };

  static uint64_t aligned(uint64_t offset) { return (offset + 7) & ~uint64_t{7}; }
  uint64_t section_header_bytes() const { return 16 + 6 * word_; }
  void append(std::string& out, uint64_t value, size_t size) const;
  std::string file_header(uint64_t section_table) const;
  void append_section_header(std::string& out, const Entry& entry) const;

  const ElfFile& like_;
  size_t word_;
  std::vector<Entry> entries_;
  std::string names_ = std::string(1, '\0');
  uint64_t end_;
};

}  // namespace op
