#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "libop/elf/elf_file.h"
#include "libop/elf/symbols/plt.h"
#include "libop/elf/symbols/raw_symbols.h"
#include "libop/elf/symbols/symbol_index.h"

namespace op {

struct CodeSymbol {
  std::string name;  // empty if only the unwind tables know of it
  std::vector<std::string> aliases;
  std::vector<AddressRange> ranges;  // the one with its entry, then any .cold parts
};

// The functions of one binary, for one thread at a time. The PLT and the unwind tables are read
// only if an address needs them.
class SymbolTable {
 public:
  // The files must outlive it. Tables of more than `limit` bytes are left out.
  explicit SymbolTable(const ElfFile& binary, const ElfFile* debug_file = nullptr,
                       uint64_t limit = kMaxTableBytes);

  // The unbroken piece of a function that holds `address`.
  std::optional<AddressRange> piece_at(LinkAddress address);
  // The whole function, given one of its pieces.
  CodeSymbol describe(const AddressRange& piece);

  // By a search of the whole table. Nothing if several addresses have that name.
  std::optional<LinkAddress> address_of(std::string_view name) const {
    return index_.address_of(name);
  }

  // False for a stripped binary, which names only what it exports.
  bool is_complete() const { return index_.is_complete(); }

 private:
  AddressRange range_of(LinkAddress start);
  std::optional<AddressRange> sized_piece_at(LinkAddress address) const;
  std::optional<AddressRange> unwind_piece_at(LinkAddress address);
  const std::vector<AddressRange>& unwind_ranges();
  AddressRange plt_piece_at(LinkAddress address, const Section& section);
  std::string plt_name(const AddressRange& piece, const Section& section) const;

  const ElfFile& binary_;
  uint64_t limit_;
  SymbolIndex index_;
  std::vector<Section> plt_sections_;
  std::optional<std::vector<PltStub>> plt_stubs_;
  std::optional<std::vector<AddressRange>> unwind_ranges_;
};

}  // namespace op
