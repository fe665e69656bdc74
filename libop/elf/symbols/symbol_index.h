#pragma once

#include <map>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "libop/elf/elf_file.h"

namespace op {

// The symbols of a binary's code, by address, for one thread at a time. It merges .symtab, .dynsym,
// MiniDebugInfo and a separate debug file.
class SymbolIndex {
 public:
  // Small, since a large program has millions.
  struct Entry {
    LinkAddress start;
    uint32_t size;   // 0 if the symbol has none
    uint32_t reach;  // how far past `start` this and the earlier entries go
    uint32_t name;
    uint32_t source_file : 23;   // local symbols of one object file have the same number
    uint32_t exported_only : 1;  // from .dynsym, which omits its neighbours
    uint32_t type : 4;           // STT_*
    uint32_t binding : 4;        // STB_*

    AddressRange range() const { return {start, start + size}; }
  };

  // The files must outlive it. Tables of more than `limit` bytes are left out.
  SymbolIndex(const ElfFile& binary, const ElfFile* debug_file, uint64_t limit);

  // False for a stripped binary, which names only what it exports.
  bool is_complete() const { return complete_; }

  // These two divide the entries, which are in the order of their start and then of their size.
  std::span<const Entry> up_to(LinkAddress address) const;
  std::span<const Entry> after(LinkAddress address) const;
  std::span<const Entry> starting_at(LinkAddress start) const;

  std::string_view name_of(const Entry& entry) const;
  // The best name first.
  std::vector<std::string> names_at(LinkAddress start) const;
  // By a search of all entries. Nothing if several addresses have that name.
  std::optional<LinkAddress> address_of(std::string_view name) const;

  // The start of the function whose NAME.cold is at `start`; otherwise `start`.
  LinkAddress owner_of(LinkAddress start) const;
  std::vector<LinkAddress> cold_parts_of(LinkAddress start) const;

 private:
  void add_table(const ElfFile& file, uint32_t section_type, uint64_t shift, uint64_t limit);
  void link_cold_parts();
  void sort_entries();

  std::unique_ptr<ElfFile> mini_debug_info_;
  bool complete_ = false;
  std::string_view names_;
  std::string_view exported_names_;
  std::vector<Entry> entries_;
  mutable size_t last_found_ = 0;  // questions come in runs about one function
  std::map<LinkAddress, LinkAddress> owner_of_part_;
  std::multimap<LinkAddress, LinkAddress> parts_of_owner_;
};

// What to add to an address of the debug file to get the binary's. Prelinking makes it non-zero.
uint64_t debug_file_shift(const ElfFile& binary, const ElfFile& debug_file);

}  // namespace op
