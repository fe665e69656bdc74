#include "libpp/symbolize/dwarf/dwarf_file.h"

#include "libop/elf/section_contents.h"

namespace op {
namespace {

constexpr uint64_t kMaxDwarfBytes = uint64_t{8} << 30;

}  // namespace

std::unique_ptr<DwarfFile> DwarfFile::open(const ElfFile& file) {
  return adopt(extract_debug_sections(
      file,
      {"info", "abbrev", "line", "line_str", "str", "str_offsets", "addr", "ranges", "rnglists"},
      kMaxDwarfBytes));
}

std::unique_ptr<DwarfFile> DwarfFile::open_split(const ElfFile& dwo) {
  return adopt(extract_debug_sections(
      dwo, {"info.dwo", "abbrev.dwo", "str.dwo", "str_offsets.dwo", "rnglists.dwo"},
      kMaxDwarfBytes));
}

std::unique_ptr<DwarfFile> DwarfFile::adopt(std::unique_ptr<ElfFile> sections) {
  if (!sections) return nullptr;
  auto file = std::make_unique<DwarfFile>();
  file->sections_ = std::move(sections);
  file->dwarf_.reset(dwarf_begin_elf(file->sections_->handle(), DWARF_C_READ, nullptr));
  if (!file->dwarf_) return nullptr;
  return file;
}

std::string_view DwarfFile::section(std::string_view name) const {
  const Section* found = find_debug_section(*sections_, name);
  return found != nullptr ? sections_->view(*found) : std::string_view();
}

std::optional<uint64_t> number_attribute(Dwarf_Die& die, unsigned name) {
  Dwarf_Attribute attribute;
  Dwarf_Word value = 0;
  if (dwarf_formudata(dwarf_attr(&die, name, &attribute), &value) != 0) return std::nullopt;
  return value;
}

std::string_view inherited_text(Dwarf_Die& die, unsigned name) {
  Dwarf_Attribute attribute;
  const char* text = dwarf_formstring(dwarf_attr_integrate(&die, name, &attribute));
  return text != nullptr ? text : std::string_view();
}

void append_die_ranges(Dwarf_Die& die, std::vector<AddressRange>& ranges) {
  Dwarf_Addr base = 0;
  Dwarf_Addr start = 0;
  Dwarf_Addr end = 0;
  for (ptrdiff_t next = 0; (next = dwarf_ranges(&die, next, &base, &start, &end)) > 0;) {
    ranges.push_back({LinkAddress(start), LinkAddress(end)});
  }
}

}  // namespace op
