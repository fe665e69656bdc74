#include "libpp/symbolize/dwarf/split_unit.h"

#include <dwarf.h>

namespace op {
namespace {

std::string_view tail_from(std::string_view bytes, uint64_t offset) {
  return bytes.substr(std::min<uint64_t>(offset, bytes.size()));
}

}  // namespace

std::optional<Skeleton> read_skeleton(const DwarfFile& file, Dwarf_Die& unit) {
  Skeleton skeleton;
  uint8_t type = 0;
  if (dwarf_cu_info(unit.cu, &skeleton.version, &type, nullptr, nullptr, &skeleton.id,
                    &skeleton.address_bytes, &skeleton.offset_bytes) != 0) {
    return std::nullopt;
  }
  const bool is_standard = skeleton.version >= 5;
  skeleton.dwo_name = inherited_text(unit, is_standard ? DW_AT_dwo_name : DW_AT_GNU_dwo_name);
  if (skeleton.dwo_name.empty()) return std::nullopt;
  if (!is_standard) skeleton.id = number_attribute(unit, DW_AT_GNU_dwo_id).value_or(0);
  skeleton.directory = inherited_text(unit, DW_AT_comp_dir);
  Dwarf_Addr base = 0;
  if (dwarf_lowpc(&unit, &base) == 0) skeleton.base_address = base;
  skeleton.addresses = tail_from(
      file.section("addr"),
      number_attribute(unit, is_standard ? DW_AT_addr_base : DW_AT_GNU_addr_base).value_or(0));
  skeleton.ranges =
      tail_from(file.section("ranges"), number_attribute(unit, DW_AT_GNU_ranges_base).value_or(0));
  return skeleton;
}

std::unique_ptr<SplitUnit> SplitUnit::open(const Skeleton& skeleton,
                                           std::unique_ptr<DwarfFile> file) {
  if (!file) return nullptr;
  Dwarf_CU* unit = nullptr;
  Dwarf_Die die;
  uint8_t type = 0;
  while (dwarf_get_units(file->handle(), unit, &unit, nullptr, &type, &die, nullptr) == 0) {
    uint64_t id = 0;
    dwarf_cu_info(unit, nullptr, nullptr, nullptr, nullptr, &id, nullptr, nullptr);
    if (type != DW_UT_split_compile || id != skeleton.id) continue;
    auto split = std::make_unique<SplitUnit>();
    split->skeleton_ = skeleton;
    split->die_ = die;
    split->entries_ = file->section("info.dwo");
    split->range_lists_ = file->section("rnglists.dwo");
    split->file_ = std::move(file);
    return split;
  }
  return nullptr;
}

FieldReader SplitUnit::reader_at(std::string_view bytes, uint64_t offset) const {
  return {tail_from(bytes, offset), file_->elf().is_big_endian()};
}

// An index or an offset as it is stored, which libdw would try to follow.
uint64_t SplitUnit::raw_value(const Dwarf_Attribute& attribute) const {
  const auto* value = reinterpret_cast<const char*>(attribute.valp);
  FieldReader reader = reader_at(entries_, static_cast<uint64_t>(value - entries_.data()));
  if (attribute.form == DW_FORM_sec_offset) return reader.number(skeleton_.offset_bytes);
  if (attribute.form >= DW_FORM_addrx1 && attribute.form <= DW_FORM_addrx4) {
    return reader.number(attribute.form - DW_FORM_addrx1 + 1);
  }
  return reader.uleb128();
}

LinkAddress SplitUnit::address(uint64_t index) const {
  const size_t size = skeleton_.address_bytes;
  return LinkAddress(reader_at(skeleton_.addresses, index * size).number(size));
}

void SplitUnit::append_ranges(Dwarf_Die& die, std::vector<AddressRange>& ranges) const {
  Dwarf_Attribute attribute;
  if (dwarf_attr(&die, DW_AT_ranges, &attribute) != nullptr) {
    if (skeleton_.version >= 5) {
      append_list(attribute, ranges);
    } else {
      append_old_list(raw_value(attribute), ranges);
    }
  } else if (dwarf_attr(&die, DW_AT_low_pc, &attribute) != nullptr) {
    const LinkAddress start = address(raw_value(attribute));
    ranges.push_back({start, start + number_attribute(die, DW_AT_high_pc).value_or(0)});
  }
}

void SplitUnit::append_old_list(uint64_t offset, std::vector<AddressRange>& ranges) const {
  const size_t size = skeleton_.address_bytes;
  const uint64_t base_mark = size == 8 ? ~uint64_t{0} : 0xffffffff;
  LinkAddress base(skeleton_.base_address);
  for (FieldReader reader = reader_at(skeleton_.ranges, offset);;) {
    const uint64_t start = reader.number(size);
    const uint64_t end = reader.number(size);
    if (!reader.ok() || (start == 0 && end == 0)) return;
    if (start == base_mark) {
      base = LinkAddress(end);
    } else {
      ranges.push_back({base + start, base + end});
    }
  }
}

void SplitUnit::append_list(const Dwarf_Attribute& attribute,
                            std::vector<AddressRange>& ranges) const {
  uint64_t offset = raw_value(attribute);
  if (attribute.form == DW_FORM_rnglistx) {
    const size_t size = skeleton_.offset_bytes;
    const uint64_t header_bytes = size == 8 ? 20 : 12;
    offset = header_bytes + reader_at(range_lists_, header_bytes + offset * size).number(size);
  }
  // A .dwo file has no relocations, so it never uses the kinds that hold an address.
  LinkAddress base(skeleton_.base_address);
  for (FieldReader reader = reader_at(range_lists_, offset);;) {
    const uint8_t kind = reader.u8();
    const uint64_t first = reader.uleb128();
    if (kind == DW_RLE_base_addressx) {
      base = address(first);
    } else if (kind == DW_RLE_startx_endx) {
      ranges.push_back({address(first), address(reader.uleb128())});
    } else if (kind == DW_RLE_startx_length) {
      ranges.push_back({address(first), address(first) + reader.uleb128()});
    } else if (kind == DW_RLE_offset_pair) {
      ranges.push_back({base + first, base + reader.uleb128()});
    } else {
      return;
    }
  }
}

}  // namespace op
