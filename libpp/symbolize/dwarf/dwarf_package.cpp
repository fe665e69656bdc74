#include "libpp/symbolize/dwarf/dwarf_package.h"

#include "libop/elf/field_reader.h"
#include "libop/elf/section_contents.h"

namespace op {
namespace {

// DW_SECT_*. Before DWARF 5 the last is another section, which is then never looked at.
enum PackagePart : uint64_t {
  kEntries = 1,
  kAbbreviations = 3,
  kStringOffsets = 6,
  kRangeLists = 8
};

const char* part_section(uint64_t part) {
  switch (part) {
    case kEntries:
      return "info.dwo";
    case kAbbreviations:
      return "abbrev.dwo";
    case kStringOffsets:
      return "str_offsets.dwo";
    case kRangeLists:
      return "rnglists.dwo";
    default:
      return nullptr;
  }
}

// All units share one string table. This copies the strings of one, and points `offsets` at them.
std::string gather_strings(std::span<char> offsets, std::string_view shared, bool big_endian) {
  std::string strings;
  for (; offsets.size() >= 4 && strings.size() <= shared.size(); offsets = offsets.subspan(4)) {
    const uint64_t offset = FieldReader({offsets.data(), 4}, big_endian).number(4);
    store_number(offsets.first(4), strings.size(), big_endian);
    strings.append(string_at(shared, offset)).push_back('\0');
  }
  return strings;
}

}  // namespace

DwarfPackage::DwarfPackage(std::unique_ptr<ElfFile> file) : file_(std::move(file)) {
  is_standard_ = FieldReader(section("cu_index"), file_->is_big_endian()).number(2) == 5;
}

std::string_view DwarfPackage::section(const std::string& name) {
  constexpr uint64_t kMaxSectionBytes = uint64_t{4} << 30;
  const auto [entry, is_new] = sections_.try_emplace(name);
  const Section* found = is_new ? find_debug_section(*file_, name) : nullptr;
  if (found != nullptr) entry->second = section_contents(*file_, *found, kMaxSectionBytes);
  return entry->second;
}

std::map<uint64_t, std::string_view> DwarfPackage::parts_of(uint64_t id) {
  const bool big_endian = file_->is_big_endian();
  FieldReader index(section("cu_index"), big_endian);
  index.skip(4);
  const uint64_t columns = index.number(4);
  const uint64_t rows = index.number(4);
  const uint64_t slots = index.number(4);
  FieldReader ids(index.array(slots, 8), big_endian);
  FieldReader slot_rows(index.array(slots, 4), big_endian);
  FieldReader kinds(index.array(columns, 4), big_endian);
  FieldReader offsets(index.array(rows * columns, 4), big_endian);
  FieldReader sizes(index.array(rows * columns, 4), big_endian);

  uint64_t row = 0;  // they count from 1
  while (row == 0 && ids.remaining() > 0) {
    const uint64_t candidate = slot_rows.number(4);
    if (ids.number(8) == id) row = candidate;
  }
  std::map<uint64_t, std::string_view> parts;
  if (!index.ok() || row == 0 || row > rows) return parts;
  offsets.array((row - 1) * columns, 4);
  sizes.array((row - 1) * columns, 4);
  while (kinds.remaining() > 0) {
    const uint64_t kind = kinds.number(4);
    const char* name = part_section(kind);
    ByteReader whole(name != nullptr ? section(name) : std::string_view());
    whole.skip(offsets.number(4));
    parts[kind] = whole.bytes(sizes.number(4));
  }
  return parts;
}

std::unique_ptr<DwarfFile> DwarfPackage::unit(uint64_t id) {
  std::map<uint64_t, std::string_view> parts = parts_of(id);
  if (parts.empty()) return nullptr;
  std::string offsets(parts[kStringOffsets]);
  const size_t header_bytes = std::min<size_t>(is_standard_ ? 8 : 0, offsets.size());
  const std::string strings = gather_strings(std::span(offsets).subspan(header_bytes),
                                             section("str.dwo"), file_->is_big_endian());
  return DwarfFile::adopt(assemble_sections(*file_, {{".debug_info.dwo", parts[kEntries]},
                                                     {".debug_abbrev.dwo", parts[kAbbreviations]},
                                                     {".debug_rnglists.dwo", parts[kRangeLists]},
                                                     {".debug_str_offsets.dwo", offsets},
                                                     {".debug_str.dwo", strings}}));
}

}  // namespace op
