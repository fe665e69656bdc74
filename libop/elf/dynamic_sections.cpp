#include "libop/elf/dynamic_sections.h"

#include <elf.h>

#include <algorithm>
#include <map>

#include "libop/elf/field_reader.h"
#include "libop/elf/relocations.h"

namespace op {
namespace {

using DynamicTags = std::map<uint64_t, uint64_t>;  // by DT_*

DynamicTags read_dynamic_tags(const ElfFile& file, const ProgramHeader& header) {
  constexpr uint64_t kMaxBytes = 64 << 10;
  const size_t word = file.word_bytes();
  const std::string bytes = file.read(header.offset, std::min(header.file_size, kMaxBytes));
  FieldReader reader(bytes, file.is_big_endian());
  DynamicTags tags;
  while (const uint64_t tag = reader.number(word)) tags.emplace(tag, reader.number(word));
  return tags;
}

// The GNU hash table gives no count. Its last chain ends with the last symbol.
uint64_t symbols_in_gnu_hash(const ElfFile& file, LinkAddress table) {
  constexpr uint64_t kMaxBucketBytes = 16 << 20;
  constexpr uint64_t kMaxChainBytes = 64 << 10;
  const std::string head = file.read(table, 12);
  FieldReader header(head, file.is_big_endian());
  const uint64_t bucket_bytes = 4 * header.number(4);
  const uint64_t first_hashed = header.number(4);
  const LinkAddress buckets_at = table + 16 + header.number(4) * file.word_bytes();

  const std::string buckets = file.read(buckets_at, std::min(bucket_bytes, kMaxBucketBytes));
  uint64_t last = 0;
  for (FieldReader reader(buckets, file.is_big_endian()); reader.remaining() > 0;) {
    last = std::max(last, reader.number(4));
  }
  if (last < first_hashed) return first_hashed;
  const std::string chain =
      file.read(buckets_at + bucket_bytes + 4 * (last - first_hashed), kMaxChainBytes);
  for (FieldReader reader(chain, file.is_big_endian()); reader.remaining() > 0; ++last) {
    if (reader.number(4) % 2 == 1) return last + 1;
  }
  return first_hashed;
}

// The highest symbol that a relocation uses, plus one.
uint64_t symbols_in_relocations(const ElfFile& file, const Section& section) {
  uint64_t count = 0;
  for_each_relocation(file, section, [&](const Relocation& relocation) {
    count = std::max(count, uint64_t{relocation.symbol} + 1);
  });
  return count;
}

uint64_t hashed_symbols(const ElfFile& file, DynamicTags& tags) {
  if (tags[DT_GNU_HASH] != 0) return symbols_in_gnu_hash(file, LinkAddress(tags[DT_GNU_HASH]));
  if (tags[DT_HASH] == 0) return 0;
  const std::string chains = file.read(LinkAddress(tags[DT_HASH]) + 4, 4);
  return FieldReader(chains, file.is_big_endian()).number(4);
}

void add_dynamic_sections(const ElfFile& file, DynamicTags tags, std::vector<Section>& sections) {
  const auto add = [&](const char* name, uint32_t type, uint64_t tag, uint64_t size, size_t link) {
    const LinkAddress address(tags[tag]);
    const std::optional<FileOffset> offset = file.segments().offset_of(address);
    if (address.value == 0 || !offset) return false;
    sections.push_back({.name = name,
                        .type = type,
                        .flags = SHF_ALLOC,
                        .address = address,
                        .offset = *offset,
                        .size = size,
                        .link = static_cast<uint32_t>(link)});
    return true;
  };
  add(".init", SHT_PROGBITS, DT_INIT, 0, 0);
  add(".got.plt", SHT_PROGBITS, DT_PLTGOT, 0, 0);
  const size_t names = sections.size();
  const size_t symbols = names + 1;
  if (!add(".dynstr", SHT_STRTAB, DT_STRTAB, tags[DT_STRSZ], 0) ||
      !add(".dynsym", SHT_DYNSYM, DT_SYMTAB, 0, names)) {
    return;
  }
  add(".rela.dyn", SHT_RELA, DT_RELA, tags[DT_RELASZ], symbols);
  add(".rel.dyn", SHT_REL, DT_REL, tags[DT_RELSZ], symbols);
  const bool has_addends = tags[DT_PLTREL] == DT_RELA;
  add(has_addends ? ".rela.plt" : ".rel.plt", has_addends ? SHT_RELA : SHT_REL, DT_JMPREL,
      tags[DT_PLTRELSZ], symbols);

  // GNU ld leaves the hash table empty in a program that exports nothing.
  uint64_t count = hashed_symbols(file, tags);
  for (size_t index = symbols + 1; index < sections.size(); ++index) {
    count = std::max(count, symbols_in_relocations(file, sections[index]));
  }
  sections[symbols].size = count * (file.is_64_bit() ? sizeof(Elf64_Sym) : sizeof(Elf32_Sym));
}

}  // namespace

std::vector<Section> sections_from_segments(const ElfFile& file,
                                            std::span<const ProgramHeader> headers) {
  std::vector<Section> sections(1);
  for (const ProgramHeader& header : headers) {
    const bool is_code = header.type == PT_LOAD && header.is_executable();
    if (!is_code && header.type != PT_INTERP) continue;
    // Not ".text", since it starts earlier than the debug file's section of that name.
    sections.push_back({.name = is_code ? "code" : ".interp",
                        .type = SHT_PROGBITS,
                        .flags = uint64_t{SHF_ALLOC} | (is_code ? SHF_EXECINSTR : 0),
                        .address = header.address,
                        .offset = header.offset,
                        .size = header.file_size});
  }
  const auto dynamic =
      std::find_if(headers.begin(), headers.end(),
                   [](const ProgramHeader& header) { return header.type == PT_DYNAMIC; });
  if (dynamic != headers.end()) {
    add_dynamic_sections(file, read_dynamic_tags(file, *dynamic), sections);
  }
  for (uint32_t index = 0; index < sections.size(); ++index) sections[index].index = index;
  return sections;
}

}  // namespace op
