#include "libop/elf/section_file_layout.h"

#include <elf.h>

#include <span>

#include "libop/elf/field_reader.h"

namespace op {

SectionFileLayout::SectionFileLayout(const ElfFile& like)
    : like_(like), word_(like.word_bytes()), end_(sizeof(Elf64_Ehdr)) {
  add(".shstrtab", 0);
}

uint64_t SectionFileLayout::add(std::string_view name, uint64_t size, LinkAddress address) {
  entries_.push_back({names_.size(), end_, size, address});
  names_.append(name).push_back('\0');
  end_ = aligned(end_ + size);
  return entries_.back().offset;
}

std::string SectionFileLayout::finish() {
  entries_.front() = {1, end_, names_.size()};
  const uint64_t table = aligned(end_ + names_.size());
  std::string tail = names_;
  tail.resize(table - end_ + section_header_bytes());
  for (const Entry& entry : entries_) append_section_header(tail, entry);
  std::string bytes = file_header(table);
  bytes.reserve(end_ + tail.size());
  bytes.resize(end_);
  bytes += tail;
  return bytes;
}

void SectionFileLayout::append(std::string& out, uint64_t value, size_t size) const {
  out.resize(out.size() + size);
  store_number(std::span(out).last(size), value, like_.is_big_endian());
}

std::string SectionFileLayout::file_header(uint64_t section_table) const {
  std::string out = like_.read(FileOffset(0), EI_NIDENT);
  append(out, ET_DYN, 2);
  append(out, like_.machine(), 2);
  append(out, EV_CURRENT, 4);
  out.append(2 * word_, '\0');  // no entry point or program headers
  append(out, section_table, word_);
  append(out, 0, 4);
  append(out, like_.is_64_bit() ? sizeof(Elf64_Ehdr) : sizeof(Elf32_Ehdr), 2);
  append(out, 0, 4);
  append(out, section_header_bytes(), 2);
  append(out, entries_.size() + 1, 2);
  append(out, 1, 2);  // the names are in section 1
  return out;
}

void SectionFileLayout::append_section_header(std::string& out, const Entry& entry) const {
  append(out, entry.name, 4);
  append(out, &entry == &entries_.front() ? SHT_STRTAB : SHT_PROGBITS, 4);
  append(out, 0, word_);  // no flags
  append(out, entry.address.value, word_);
  append(out, entry.offset, word_);
  append(out, entry.size, word_);
  append(out, 0, 8);  // no link or info
  append(out, 1, word_);
  append(out, 0, word_);
}

}  // namespace op
