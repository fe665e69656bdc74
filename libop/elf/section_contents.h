#pragma once

#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "libop/elf/elf_file.h"

namespace op {

// ".debug_NAME" or its older compressed form ".zdebug_NAME", if it has contents.
const Section* find_debug_section(const ElfFile& file, std::string_view name);

// Decompressed (zlib or zstd); empty if it is damaged or longer than `limit`.
std::string section_contents(const ElfFile& file, const Section& section, uint64_t limit);

// A section, or the part of one that a unit of a .dwp file has.
struct SectionSlice {
  std::string name;
  std::string_view bytes;
  LinkAddress address;
};

// An ELF file in memory, like `file` but with only these debug sections ("info", "line.dwo"),
// decompressed and relocated. libdw would inflate every section of the real file, one after the
// other, and knows neither zstd nor relocations. Null if they come to more than `limit` bytes.
std::unique_ptr<ElfFile> extract_debug_sections(const ElfFile& file,
                                                const std::vector<std::string_view>& names,
                                                uint64_t limit);

// The same from bytes that are at hand.
std::unique_ptr<ElfFile> assemble_sections(const ElfFile& like,
                                           const std::vector<SectionSlice>& slices);

// The ELF file in .gnu_debugdata (MiniDebugInfo), or null.
std::unique_ptr<ElfFile> open_mini_debug_info(const ElfFile& file, uint64_t limit);

}  // namespace op
