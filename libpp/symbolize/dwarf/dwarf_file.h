#pragma once

#include <elfutils/libdw.h>

#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "libop/base/handle.h"
#include "libop/elf/elf_file.h"

namespace op {

// libdw's view of the sections of one file that lines and inline chains need.
class DwarfFile {
 public:
  // Each gives null if there is no DWARF that can be read.
  static std::unique_ptr<DwarfFile> open(const ElfFile& file);
  static std::unique_ptr<DwarfFile> open_split(const ElfFile& dwo);
  static std::unique_ptr<DwarfFile> adopt(std::unique_ptr<ElfFile> sections);

  Dwarf* handle() const { return dwarf_.get(); }
  const ElfFile& elf() const { return *sections_; }
  std::string_view section(std::string_view name) const;  // "addr"; empty if it has none

 private:
  std::unique_ptr<ElfFile> sections_;
  Handle<Dwarf, dwarf_end> dwarf_;
};

// The entry's own attribute.
std::optional<uint64_t> number_attribute(Dwarf_Die& die, unsigned name);
// Its own, or that of the declaration or the abstract function that it stands for; else empty.
std::string_view inherited_text(Dwarf_Die& die, unsigned name);

// Appends the code that an entry covers, unless it is in a split unit.
void append_die_ranges(Dwarf_Die& die, std::vector<AddressRange>& ranges);

}  // namespace op
