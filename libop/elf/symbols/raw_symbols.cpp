#include "libop/elf/symbols/raw_symbols.h"

#include <elf.h>

namespace op {

RawSymbols::RawSymbols(const ElfFile& file, const Section& table, uint64_t limit)
    : file_(file),
      entries_(file, table, file.is_64_bit() ? sizeof(Elf64_Sym) : sizeof(Elf32_Sym), limit) {
  if (entries_.size() == 0 || table.link >= file.sections().size()) return;
  const Section& names = file.sections()[table.link];
  if (names.size <= limit) names_ = file.lasting_contents(names);
}

RawSymbol RawSymbols::without_name(size_t index) const {
  if (index >= size()) return {};
  FieldReader entry = entries_.entry(index);
  RawSymbol symbol{.name_offset = static_cast<uint32_t>(entry.number(4))};
  if (!file_.is_64_bit()) {
    symbol.address = LinkAddress(entry.number(4));
    symbol.size = entry.number(4);
  }
  const uint8_t info = entry.u8();
  symbol.type = ELF64_ST_TYPE(info);
  symbol.binding = ELF64_ST_BIND(info);
  entry.skip(1);
  const uint64_t section = entry.number(2);
  if (file_.is_64_bit()) {
    symbol.address = LinkAddress(entry.number(8));
    symbol.size = entry.number(8);
  }
  // The lowest bit marks Thumb code.
  if (file_.machine() == EM_ARM && symbol.type == STT_FUNC) symbol.address.value &= ~uint64_t{1};

  if (section == SHN_UNDEF || section >= SHN_LORESERVE) return symbol;
  if (!file_.has_section_table()) {
    // A label may as well be data, which some linkers put in one segment with the code.
    if (symbol.type != STT_NOTYPE) symbol.section = file_.code_section_at(symbol.address);
  } else if (section < file_.sections().size()) {
    symbol.section = &file_.sections()[section];
    if (file_.type() == ET_REL) symbol.address = symbol.section->address + symbol.address.value;
  }
  return symbol;
}

RawSymbol RawSymbols::operator[](size_t index) const {
  RawSymbol symbol = without_name(index);
  if (index < size()) symbol.name = symbol_name(names_, symbol.name_offset);
  return symbol;
}

std::string_view symbol_name(std::string_view names, uint32_t offset) {
  constexpr size_t kMaxNameBytes = 64 << 10;
  return string_at(names, offset, kMaxNameBytes);
}

}  // namespace op
