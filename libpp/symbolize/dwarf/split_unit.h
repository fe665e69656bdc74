#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "libop/elf/field_reader.h"
#include "libpp/symbolize/dwarf/dwarf_file.h"

namespace op {

// What stays in the binary of a unit that was compiled with -gsplit-dwarf.
struct Skeleton {
  uint64_t id = 0;
  Path dwo_name;
  Path directory;  // the compiler's
  uint16_t version = 0;
  uint8_t address_bytes = 0;
  uint8_t offset_bytes = 0;
  uint64_t base_address = 0;
  std::string_view addresses;  // its part of .debug_addr
  std::string_view ranges;     // DWARF 4: its part of .debug_ranges
};

// Nothing for an ordinary unit.
std::optional<Skeleton> read_skeleton(const DwarfFile& file, Dwarf_Die& unit);

// The other half, from a .dwo or .dwp file. libdw would look for it only where it was built, and
// misreads its range lists in DWARF 5, so its addresses are worked out here.
class SplitUnit {
 public:
  // Null unless `file` holds that very unit.
  static std::unique_ptr<SplitUnit> open(const Skeleton& skeleton, std::unique_ptr<DwarfFile> file);

  Dwarf_Die die() const { return die_; }
  void append_ranges(Dwarf_Die& die, std::vector<AddressRange>& ranges) const;

 private:
  FieldReader reader_at(std::string_view bytes, uint64_t offset) const;
  uint64_t raw_value(const Dwarf_Attribute& attribute) const;
  LinkAddress address(uint64_t index) const;
  void append_old_list(uint64_t offset, std::vector<AddressRange>& ranges) const;
  void append_list(const Dwarf_Attribute& attribute, std::vector<AddressRange>& ranges) const;

  Skeleton skeleton_;
  std::unique_ptr<DwarfFile> file_;
  Dwarf_Die die_{};
  std::string_view entries_;
  std::string_view range_lists_;
};

}  // namespace op
