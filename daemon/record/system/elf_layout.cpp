#include "daemon/record/system/elf_layout.h"

#include <elf.h>

#include <algorithm>
#include <bit>

#include "libop/base/byte_reader.h"

namespace op {
namespace {

// No sum of numbers below this overflows.
constexpr uint64_t kLargestElfOffset = uint64_t{1} << 48;

template <typename Header, typename ProgramHeader>
std::optional<ElfLayout> parse_layout_as(std::string_view head) {
  const auto header = ByteReader(head).read<Header>();
  if ((header.e_type != ET_EXEC && header.e_type != ET_DYN) ||
      header.e_phentsize != sizeof(ProgramHeader) || uint64_t{header.e_shoff} > kLargestElfOffset) {
    return std::nullopt;
  }
  ElfLayout layout{.is_64_bit = sizeof(Header) == sizeof(Elf64_Ehdr),
                   .size = header.e_shoff + uint64_t{header.e_shnum} * header.e_shentsize};
  ByteReader reader(head);
  reader.skip(header.e_phoff);
  for (unsigned index = 0; index < header.e_phnum; ++index) {
    const auto from = reader.read<ProgramHeader>();
    const ElfLayout::Part part{from.p_type, from.p_flags, from.p_offset, from.p_vaddr,
                               from.p_filesz};
    if (!reader.ok() || std::max(part.offset, part.size) > kLargestElfOffset) return std::nullopt;
    layout.parts.push_back(part);
    layout.size = std::max(layout.size, part.offset + part.size);
  }
  return layout;
}

bool holds_an_address(int64_t tag) {
  constexpr int64_t kTags[] = {DT_HASH, DT_GNU_HASH, DT_PLTGOT, DT_STRTAB, DT_SYMTAB,
                               DT_RELA, DT_REL,      DT_JMPREL, DT_VERSYM};
  return std::ranges::find(kTags, tag) != std::end(kTags);
}

template <typename Header, typename Dynamic>
void undo_loading_as(std::string& bytes, const ElfLayout& layout, uint64_t bias) {
  if (bytes.size() < sizeof(Header)) return;
  auto header = ByteReader(bytes).read<Header>();
  header.e_shoff = header.e_shnum = header.e_shstrndx = 0;
  bytes.replace(0, sizeof(header), bytes_of(header));

  for (const ElfLayout::Part& part : layout.parts) {
    if (part.type != PT_DYNAMIC) continue;
    const uint64_t end = std::min<uint64_t>(part.offset + part.size, bytes.size());
    for (uint64_t at = part.offset; at + sizeof(Dynamic) <= end; at += sizeof(Dynamic)) {
      auto entry = ByteReader(std::string_view(bytes).substr(at)).read<Dynamic>();
      // glibc relocates these where they lie; musl does not.
      if (holds_an_address(entry.d_tag) && entry.d_un.d_ptr >= bias) entry.d_un.d_ptr -= bias;
      bytes.replace(at, sizeof(entry), bytes_of(entry));
    }
  }
}

}  // namespace

bool ElfLayout::has_code_in(uint64_t offset, uint64_t length) const {
  return std::ranges::any_of(parts, [&](const Part& part) {
    return part.type == PT_LOAD && (part.flags & PF_X) != 0 && offset < part.offset + part.size &&
           part.offset < offset + length;
  });
}

std::optional<ElfLayout> parse_elf_layout(std::string_view head) {
  constexpr char kOurOrder = std::endian::native == std::endian::big ? ELFDATA2MSB : ELFDATA2LSB;
  if (head.size() < EI_NIDENT || !head.starts_with(ELFMAG) || head[EI_DATA] != kOurOrder) {
    return std::nullopt;
  }
  return head[EI_CLASS] == ELFCLASS64 ? parse_layout_as<Elf64_Ehdr, Elf64_Phdr>(head)
                                      : parse_layout_as<Elf32_Ehdr, Elf32_Phdr>(head);
}

void undo_loading(std::string& bytes, const ElfLayout& layout, uint64_t bias) {
  if (layout.is_64_bit) {
    undo_loading_as<Elf64_Ehdr, Elf64_Dyn>(bytes, layout, bias);
  } else {
    undo_loading_as<Elf32_Ehdr, Elf32_Dyn>(bytes, layout, bias);
  }
}

}  // namespace op
