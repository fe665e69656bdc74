#include "libop/elf/relocations.h"

#include <elf.h>

#include "libop/elf/field_reader.h"
#include "libop/elf/symbols/raw_symbols.h"

namespace op {
namespace {

// The width of a relocation that stores symbol plus addend; 0 for any other.
size_t absolute_width(uint16_t machine, uint32_t type) {
  switch (machine) {
    case EM_X86_64:
      return type == R_X86_64_64 ? 8 : type == R_X86_64_32 ? 4 : 0;
    case EM_AARCH64:
      return type == R_AARCH64_ABS64 ? 8 : type == R_AARCH64_ABS32 ? 4 : 0;
    case EM_386:
      return type == R_386_32 ? 4 : 0;
    case EM_ARM:
      return type == R_ARM_ABS32 ? 4 : 0;
    default:
      return 0;
  }
}

}  // namespace

void for_each_relocation(const ElfFile& file, const Section& section,
                         const std::function<void(const Relocation&)>& visit) {
  if (section.type != SHT_RELA && section.type != SHT_REL) return;
  const bool has_addend = section.type == SHT_RELA;
  TableReader table(file, section, (has_addend ? 3 : 2) * file.word_bytes(), kMaxTableBytes);
  for (size_t index = 0; index < table.size(); ++index) {
    FieldReader entry = table.entry(index);
    const auto word = [&] { return file.is_64_bit() ? entry.number(8) : entry.number(4); };
    const uint64_t place = word();
    const uint64_t info = word();
    visit({place, static_cast<uint32_t>(file.is_64_bit() ? ELF64_R_TYPE(info) : ELF32_R_TYPE(info)),
           static_cast<uint32_t>(file.is_64_bit() ? ELF64_R_SYM(info) : ELF32_R_SYM(info)),
           has_addend ? word() : 0});
  }
}

void apply_relocations(const ElfFile& file, const Section& target, std::span<char> contents) {
  for (const Section& section : file.sections()) {
    if (section.type != SHT_RELA && section.type != SHT_REL) continue;
    if (section.info != target.index || section.link >= file.sections().size()) continue;
    const RawSymbols symbols(file, file.sections()[section.link]);
    for_each_relocation(file, section, [&](const Relocation& relocation) {
      const size_t width = absolute_width(file.machine(), relocation.type);
      if (relocation.place > contents.size() || contents.size() - relocation.place < width) return;
      const std::span<char> place = contents.subspan(relocation.place, width);
      const uint64_t addend =
          section.type == SHT_RELA
              ? relocation.addend
              : FieldReader({place.data(), width}, file.is_big_endian()).number(width);
      store_number(place, symbols.without_name(relocation.symbol).address.value + addend,
                   file.is_big_endian());
    });
  }
}

}  // namespace op
