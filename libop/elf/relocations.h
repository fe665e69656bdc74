#pragma once

#include <cstdint>
#include <functional>
#include <span>

#include "libop/elf/elf_file.h"

namespace op {

struct Relocation {
  uint64_t place = 0;
  uint32_t type = 0;  // R_*
  uint32_t symbol = 0;
  uint64_t addend = 0;  // modulo the size of an address; 0 in a SHT_REL section
};

// Visits nothing unless `section` is a sound SHT_REL or SHT_RELA section.
void for_each_relocation(const ElfFile& file, const Section& section,
                         const std::function<void(const Relocation&)>& visit);

// Fills in the addresses and offsets in a debug section of a relocatable file.
void apply_relocations(const ElfFile& file, const Section& target, std::span<char> contents);

}  // namespace op
