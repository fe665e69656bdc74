#pragma once

#include <map>
#include <memory>
#include <string>

#include "libpp/symbolize/dwarf/dwarf_file.h"

namespace op {

// A .dwp file, which packs the .dwo files of one binary. libdw cannot read it, so each unit is cut
// out as a file of its own.
class DwarfPackage {
 public:
  explicit DwarfPackage(std::unique_ptr<ElfFile> file);

  // Null if it has no such unit.
  std::unique_ptr<DwarfFile> unit(uint64_t id);

 private:
  std::string_view section(const std::string& name);
  // The unit's part of each section, by DW_SECT_*.
  std::map<uint64_t, std::string_view> parts_of(uint64_t id);

  std::unique_ptr<ElfFile> file_;
  std::map<std::string, std::string> sections_;
  bool is_standard_ = false;  // DWARF 5, not the GNU extension to DWARF 4
};

}  // namespace op
