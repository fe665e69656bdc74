#pragma once

#include <cstdint>
#include <string_view>

#include "libop/elf/elf_file.h"
#include "libop/elf/table_reader.h"

namespace op {

// One entry of a symbol table. The name lasts as long as the file.
struct RawSymbol {
  std::string_view name;
  uint32_t name_offset = 0;
  LinkAddress address;
  uint64_t size = 0;
  uint8_t type = 0;     // STT_*
  uint8_t binding = 0;  // STB_*
  const Section* section = nullptr;
};

// Reads .symtab or .dynsym, fastest in order. One that is damaged, or larger than `limit` bytes, is
// empty.
class RawSymbols {
 public:
  RawSymbols(const ElfFile& file, const Section& table, uint64_t limit = kMaxTableBytes);

  size_t size() const { return names_.empty() ? 0 : entries_.size(); }
  RawSymbol operator[](size_t index) const;  // an empty symbol past the end
  // Much quicker in .dynsym, whose names are in another order than its entries.
  RawSymbol without_name(size_t index) const;
  std::string_view names() const { return names_; }

 private:
  const ElfFile& file_;
  mutable TableReader entries_;
  std::string_view names_;
};

// The name at `offset` in RawSymbols::names().
std::string_view symbol_name(std::string_view names, uint32_t offset);

}  // namespace op
