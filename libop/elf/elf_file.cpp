#include "libop/elf/elf_file.h"

#include <gelf.h>
#include <sys/stat.h>

#include <algorithm>
#include <cerrno>

#include "libop/base/error.h"
#include "libop/base/text.h"
#include "libop/elf/dynamic_sections.h"
#include "libop/elf/field_reader.h"

namespace op {
namespace {

// A sparse file can claim any size at no cost to its owner, so every claim has a ceiling.
constexpr uint64_t kMaxSections = 1 << 18;
constexpr uint64_t kMaxProgramHeaders = 1024;
constexpr uint64_t kMaxSectionNameBytes = 16 << 20;
constexpr uint64_t kMaxSectionName = 256;
constexpr uint64_t kMaxNoteBytes = 64 << 10;
constexpr uint64_t kMaxBuildIdBytes = 64;
constexpr uint64_t kMaxReadBytes = uint64_t{4} << 30;

// libelf allocates for every section as it opens a file, so the count is checked before it sees it.
bool has_sound_header(const ElfFile& file) {
  const std::string header = file.read(FileOffset(0), sizeof(Elf64_Ehdr));
  if (header.size() < sizeof(Elf32_Ehdr) || !header.starts_with(ELFMAG)) return false;
  const bool wide = header[EI_CLASS] == ELFCLASS64;
  const bool big_endian = header[EI_DATA] == ELFDATA2MSB;
  const size_t word = wide ? 8 : 4;
  const auto field = [&](std::string_view bytes, size_t offset, size_t size) {
    FieldReader reader(bytes, big_endian);
    reader.skip(offset);
    return reader.number(size);
  };
  const uint64_t table =
      field(header, wide ? offsetof(Elf64_Ehdr, e_shoff) : offsetof(Elf32_Ehdr, e_shoff), word);
  const uint64_t count =
      field(header, wide ? offsetof(Elf64_Ehdr, e_shnum) : offsetof(Elf32_Ehdr, e_shnum), 2);
  if (table == 0 || count != 0) return true;
  // A count that does not fit the header is the size of section 0.
  return field(file.read(FileOffset(table), sizeof(Elf64_Shdr)),
               wide ? offsetof(Elf64_Shdr, sh_size) : offsetof(Elf32_Shdr, sh_size),
               word) <= kMaxSections;
}

// Sections that share their bytes would have a small file read over and over. One or two with a
// damaged size are not enough.
bool overlap_heavily(const std::vector<Section>& sections, uint64_t file_size) {
  uint64_t total = 0;
  for (const Section& section : sections) {
    if (section.has_contents()) total += std::min(section.size, file_size);
    if (total / 4 > file_size) return true;
  }
  return false;
}

bool start_libelf() {
  static const bool started = elf_version(EV_CURRENT) != EV_NONE;
  return started;
}

}  // namespace

bool Section::is_code() const {
  return (flags & SHF_EXECINSTR) != 0 && (flags & SHF_ALLOC) != 0;
}

bool Section::has_contents() const {
  return type != SHT_NOBITS && type != SHT_NULL && size != 0;
}

std::unique_ptr<ElfFile> ElfFile::open(const Path& path) {
  UniqueFd fd = open_regular(path);
  // That says nothing of the file, which must not pass for missing.
  if (!fd && errno == EMFILE) {
    fail("cannot open {}: too many open files. Raise `ulimit -n`", printable(path.native()));
  }
  return open(std::move(fd));
}

std::unique_ptr<ElfFile> ElfFile::open(UniqueFd fd) {
  struct stat status {};
  if (!fd || fstat(fd.get(), &status) != 0 || !S_ISREG(status.st_mode)) return nullptr;
  std::unique_ptr<ElfFile> file(new ElfFile);
  file->fd_ = std::move(fd);
  file->size_ = static_cast<uint64_t>(status.st_size);
  return file->load() ? std::move(file) : nullptr;
}

std::unique_ptr<ElfFile> ElfFile::from_bytes(std::string bytes) {
  std::unique_ptr<ElfFile> file(new ElfFile);
  file->size_ = bytes.size();
  file->bytes_ = std::move(bytes);
  return file->load() ? std::move(file) : nullptr;
}

ElfFile::~ElfFile() {
  elf_end(elf_);
}

bool ElfFile::load() {
  if (!start_libelf() || !has_sound_header(*this)) return false;
  elf_ = fd_ ? elf_begin(fd_.get(), ELF_C_READ, nullptr) : elf_memory(bytes_.data(), bytes_.size());
  GElf_Ehdr header;
  if (elf_ == nullptr || gelf_getehdr(elf_, &header) == nullptr) return false;
  machine_ = header.e_machine;
  type_ = header.e_type;
  is_64_bit_ = header.e_ident[EI_CLASS] == ELFCLASS64;
  is_big_endian_ = header.e_ident[EI_DATA] == ELFDATA2MSB;
  entry_point_ = LinkAddress(header.e_entry);
  // libelf uses the tables of a file in memory where they lie.
  const uint64_t alignment = is_64_bit_ ? 8 : 4;
  if (!fd_ && (header.e_phoff % alignment != 0 || header.e_shoff % alignment != 0)) return false;

  load_sections();
  if (overlap_heavily(sections_, size_)) sections_.clear();
  has_section_table_ = sections_.size() > 1;
  const Section* text = find_section(".text");
  holds_code_ = text == nullptr || text->type != SHT_NOBITS;
  if (type_ == ET_REL) {
    lay_out_relocatable();
  } else {
    load_segments();
  }
  // The notes of a module or a separate debug file are found only through their sections.
  const Section* note = find_section(".note.gnu.build-id");
  if (note != nullptr && note->has_contents() && note->size <= kMaxNoteBytes) {
    build_id_ = build_id_in_notes(read(*note), is_big_endian_);
  }
  return true;
}

void ElfFile::load_sections() {
  size_t count = 0;
  size_t names_index = 0;
  GElf_Shdr header;
  if (elf_getshdrnum(elf_, &count) != 0 || elf_getshdrstrndx(elf_, &names_index) != 0 ||
      gelf_getshdr(elf_getscn(elf_, names_index), &header) == nullptr) {
    return;
  }
  const std::string names =
      read(FileOffset(header.sh_offset), std::min(header.sh_size, kMaxSectionNameBytes));
  for (uint32_t index = 0; index < count; ++index) {
    if (gelf_getshdr(elf_getscn(elf_, index), &header) == nullptr) return;
    sections_.push_back({.name = std::string(string_at(names, header.sh_name, kMaxSectionName)),
                         .index = index,
                         .type = header.sh_type,
                         .flags = header.sh_flags,
                         .address = LinkAddress(header.sh_addr),
                         .offset = FileOffset(header.sh_offset),
                         .size = header.sh_size,
                         .link = header.sh_link,
                         .info = header.sh_info});
  }
}

void ElfFile::load_segments() {
  size_t count = 0;
  if (elf_getphdrnum(elf_, &count) != 0 || count > kMaxProgramHeaders) return;
  std::vector<ProgramHeader> headers;
  for (size_t index = 0; index < count; ++index) {
    GElf_Phdr header;
    if (gelf_getphdr(elf_, static_cast<int>(index), &header) == nullptr) break;
    headers.push_back({header.p_type, header.p_flags, FileOffset(header.p_offset),
                       LinkAddress(header.p_vaddr), header.p_filesz, header.p_memsz,
                       header.p_align});
    if (header.p_type == PT_GNU_EH_FRAME) {
      unwind_index_ = LinkAddress(header.p_vaddr);
    } else if (header.p_type == PT_NOTE && build_id_.empty()) {
      build_id_ = build_id_in_notes(
          read(FileOffset(header.p_offset), std::min(header.p_filesz, kMaxNoteBytes)),
          is_big_endian_, header.p_align == 8 ? 8 : 4);
    }
  }
  segments_ = holds_code_ ? loaded_segments(headers)
                          : original_segments(headers, first_segment_offset(headers));
  if (!has_section_table_) sections_ = sections_from_segments(*this, headers);
}

// The first segment starts with the file's headers, unless a section is there.
FileOffset ElfFile::first_segment_offset(std::span<const ProgramHeader> headers) const {
  const auto first = std::find_if(headers.begin(), headers.end(), [](const ProgramHeader& header) {
    return header.type == PT_LOAD;
  });
  const bool follows_headers =
      first != headers.end() &&
      std::any_of(sections_.begin(), sections_.end(), [&](const Section& section) {
        return (section.flags & SHF_ALLOC) != 0 && section.address == first->address;
      });
  return FileOffset(follows_headers ? gelf_fsize(elf_, ELF_T_EHDR, 1, EV_CURRENT) +
                                          gelf_fsize(elf_, ELF_T_PHDR, headers.size(), EV_CURRENT)
                                    : 0);
}

void ElfFile::lay_out_relocatable() {
  const Section* text = find_section(".text");
  uint64_t next = text != nullptr ? text->size : 0;
  std::vector<Segment> segments;
  for (Section& section : sections_) {
    if ((section.flags & SHF_ALLOC) == 0) continue;
    section.address = LinkAddress(0);
    if (&section != text) {
      section.address = LinkAddress((next + 15) & ~uint64_t{15});
      next = section.address.value + section.size;
    }
    if (section.has_contents()) {
      segments.push_back({section.offset, section.address, section.size, section.is_code()});
    }
  }
  segments_ = SegmentMap(std::move(segments));
}

const Section* ElfFile::find_section(std::string_view name) const {
  const auto found = std::find_if(sections_.begin(), sections_.end(),
                                  [&](const Section& section) { return section.name == name; });
  return found == sections_.end() ? nullptr : &*found;
}

const Section* ElfFile::code_section_at(LinkAddress address) const {
  for (const Section& section : sections_) {
    if (section.is_code() && section.range().contains(address)) return &section;
  }
  return nullptr;
}

bool ElfFile::holds(const Section& section) const {
  return section.has_contents() && section.offset.value <= size_ &&
         section.size <= size_ - section.offset.value;
}

std::string_view ElfFile::lasting_contents(const Section& section) const {
  if (!holds(section)) return {};
  if (!fd_) return view(section);
  const auto [known, is_new] = lasting_contents_.try_emplace(section.index);
  if (is_new) known->second = read(section);
  return known->second;
}

size_t ElfFile::read_into(FileOffset offset, std::span<char> out) const {
  if (offset.value >= size_) return 0;
  if (!fd_) return bytes_.copy(out.data(), out.size(), offset.value);
  size_t done = 0;
  while (done < out.size()) {
    const ssize_t got = pread(fd_.get(), out.data() + done, out.size() - done,
                              static_cast<off_t>(offset.value + done));
    if (got < 0 && errno == EINTR) continue;
    if (got <= 0) break;
    done += static_cast<size_t>(got);
  }
  return done;
}

std::string_view ElfFile::view(const Section& section) const {
  if (!section.has_contents() || section.offset.value >= bytes_.size()) return {};
  return std::string_view(bytes_).substr(section.offset.value, section.size);
}

std::string ElfFile::read(FileOffset offset, uint64_t size) const {
  if (offset.value >= size_) return {};
  std::string bytes(std::min({size, size_ - offset.value, kMaxReadBytes}), '\0');
  bytes.resize(read_into(offset, bytes));
  return bytes;
}

std::string ElfFile::read(LinkAddress address, uint64_t size) const {
  const Segment* segment = holds_code_ ? segments_.segment_at(address) : nullptr;
  if (segment == nullptr) return {};
  const uint64_t inside = address - segment->address;
  return read(segment->offset + inside, std::min(size, segment->size - inside));
}

std::string ElfFile::read(const Section& section) const {
  return section.has_contents() ? read(section.offset, section.size) : std::string();
}

std::string build_id_in_notes(std::string_view notes, bool big_endian, size_t alignment) {
  FieldReader reader(notes, big_endian);
  const auto align = [&] { reader.skip((reader.remaining() - notes.size()) % alignment); };
  while (reader.remaining() > 0) {
    const uint64_t name_size = reader.number(4);
    const uint64_t value_size = reader.number(4);
    const uint64_t type = reader.number(4);
    const std::string_view name = reader.bytes(name_size);
    align();
    const std::string_view value = reader.bytes(value_size);
    if (type == NT_GNU_BUILD_ID && name == std::string_view("GNU\0", 4) &&
        value.size() <= kMaxBuildIdBytes) {
      return std::string(value);
    }
    align();
  }
  return {};
}

}  // namespace op
