#include "libop/elf/symbols/names_only.h"

#include <gelf.h>

#include <cstddef>

#include "libop/elf/field_reader.h"
#include "libop/elf/symbols/plt.h"

namespace op {
namespace {

bool gives_names(const Section& section, bool is_stripped) {
  return section.type == SHT_SYMTAB || section.type == SHT_DYNSYM || section.type == SHT_STRTAB ||
         section.type == SHT_NOTE || is_plt(section) || section.name.ends_with(".plt") ||
         (is_stripped && (section.name == ".gnu_debugdata" || section.name == ".eh_frame" ||
                          section.name.ends_with(".gopclntab")));
}

template <typename FileHeader, typename SectionHeader>
std::optional<NamesOnlyFile> lay_out_names(const ElfFile& file, const GElf_Ehdr& original) {
  const uint64_t segment_bytes = uint64_t{original.e_phnum} * original.e_phentsize;
  const uint64_t table = sizeof(FileHeader) + segment_bytes;
  const uint64_t table_bytes = file.sections().size() * sizeof(SectionHeader);
  NamesOnlyFile plan{file.read(FileOffset(0), sizeof(FileHeader)) +
                     file.read(FileOffset(original.e_phoff), segment_bytes) +
                     file.read(FileOffset(original.e_shoff), table_bytes)};
  if (plan.headers.size() != table + table_bytes) return std::nullopt;
  const auto store = [&](uint64_t offset, size_t size, uint64_t value) {
    store_number(std::span(plan.headers).subspan(offset, size), value, file.is_big_endian());
  };
  store(offsetof(FileHeader, e_phoff), file.word_bytes(), sizeof(FileHeader));
  store(offsetof(FileHeader, e_shoff), file.word_bytes(), table);

  const bool is_stripped = file.find_section(".symtab") == nullptr;
  uint64_t end = plan.headers.size();
  for (const Section& section : file.sections()) {
    const uint64_t entry = table + section.index * sizeof(SectionHeader);
    if (!section.has_contents()) continue;
    if (!gives_names(section, is_stripped) || !file.holds(section)) {
      store(entry + offsetof(SectionHeader, sh_type), 4, SHT_NOBITS);
      continue;
    }
    store(entry + offsetof(SectionHeader, sh_offset), file.word_bytes(), end);
    plan.sections.push_back(&section);
    end += section.size;
  }
  return plan;
}

}  // namespace

std::optional<NamesOnlyFile> plan_names_only_file(const ElfFile& file) {
  GElf_Ehdr header;
  if (file.find_section(".text") == nullptr || gelf_getehdr(file.handle(), &header) == nullptr ||
      header.e_phentsize > sizeof(Elf64_Phdr)) {
    return std::nullopt;
  }
  return file.is_64_bit() ? lay_out_names<Elf64_Ehdr, Elf64_Shdr>(file, header)
                          : lay_out_names<Elf32_Ehdr, Elf32_Shdr>(file, header);
}

}  // namespace op
