#include "libop/elf/symbols/symbol_index.h"

#include <absl/container/flat_hash_map.h>
#include <absl/container/flat_hash_set.h>
#include <elf.h>

#include <algorithm>
#include <bit>
#include <numeric>
#include <tuple>
#include <utility>

#include "libop/elf/section_contents.h"
#include "libop/elf/symbols/raw_symbols.h"

namespace op {
namespace {

// Arm's $x, $d, $a and $t say what kind of bytes follow; .L labels are the compiler's own.
// `name` may run on past its NUL.
bool is_marker(std::string_view name) {
  return name.empty() || name[0] == '\0' || name.starts_with(".L") ||
         (name.size() > 2 && name[0] == '$' && (name[2] == '\0' || name[2] == '.'));
}

// GHC marks much of its code as data, to keep linkers from making PLT stubs for it.
bool is_haskell_code(const RawSymbol& symbol, std::string_view names) {
  return symbol.type == STT_OBJECT && symbol.section != nullptr && symbol.section->is_code() &&
         symbol_name(names, symbol.name_offset).ends_with("_info");
}

bool is_in_code(const RawSymbol& symbol) {
  return (symbol.type == STT_FUNC || symbol.type == STT_GNU_IFUNC || symbol.type == STT_NOTYPE) &&
         symbol.section != nullptr && symbol.section->is_code() &&
         symbol.section->range().contains(symbol.address);
}

// "f" for gcc's f.cold and for f.cold.1; empty for any other name.
std::string_view cold_part_owner(std::string_view name) {
  constexpr std::string_view kSuffix = ".cold";
  while (!name.empty() && (name.back() == '.' || (name.back() >= '0' && name.back() <= '9'))) {
    name.remove_suffix(1);
  }
  return name.ends_with(kSuffix) ? name.substr(0, name.size() - kSuffix.size()) : "";
}

std::string_view without_version(std::string_view name) {
  return name.substr(0, name.find('@', 1));
}

}  // namespace

uint64_t debug_file_shift(const ElfFile& binary, const ElfFile& debug_file) {
  const Section* now = binary.find_section(".text");
  const Section* before = debug_file.find_section(".text");
  return now != nullptr && before != nullptr ? now->address - before->address : 0;
}

SymbolIndex::SymbolIndex(const ElfFile& binary, const ElfFile* debug_file, uint64_t limit) {
  const auto try_table = [&](const ElfFile* file) {
    if (file != nullptr) add_table(*file, SHT_SYMTAB, debug_file_shift(binary, *file), limit);
    return !entries_.empty();
  };
  if (!try_table(debug_file) && !try_table(&binary)) {
    mini_debug_info_ = open_mini_debug_info(binary, limit);
    try_table(mini_debug_info_.get());
  }
  complete_ = !entries_.empty();
  add_table(binary, SHT_DYNSYM, 0, limit);
  sort_entries();
  if (complete_) link_cold_parts();

  LinkAddress reach;
  for (Entry& entry : entries_) {
    reach = std::max(reach, entry.range().end);
    entry.reach = static_cast<uint32_t>(reach - entry.start);
  }
}

void SymbolIndex::add_table(const ElfFile& file, uint32_t section_type, uint64_t shift,
                            uint64_t limit) {
  constexpr size_t kRoomForExports = 4096;
  const auto table =
      std::find_if(file.sections().begin(), file.sections().end(),
                   [&](const Section& section) { return section.type == section_type; });
  if (table == file.sections().end()) return;
  const RawSymbols symbols(file, *table, limit);
  const bool exported_only = section_type == SHT_DYNSYM;
  (exported_only ? exported_names_ : names_) = symbols.names();
  // Names may share their bytes, but never so much that they dwarf the tables.
  const uint64_t most_name_bytes = 16 * (table->size + symbols.names().size());
  uint64_t name_bytes = 0;
  uint32_t source_files = 0;
  entries_.reserve(entries_.size() + symbols.size() + (exported_only ? 0 : kRoomForExports));
  for (size_t index = 1; index < symbols.size(); ++index) {
    RawSymbol symbol = symbols.without_name(index);
    if (is_haskell_code(symbol, symbols.names())) symbol.type = STT_FUNC;
    if (symbol.type == STT_FILE) ++source_files;
    if (!is_in_code(symbol) || symbol.name_offset >= symbols.names().size()) continue;
    // Markers are never exported, and each look at a name of .dynsym misses the cache.
    const bool may_be_marker = !exported_only || symbol.name_offset == 0;
    if (may_be_marker && is_marker(symbols.names().substr(symbol.name_offset))) continue;
    if (!exported_only) name_bytes += symbol_name(names_, symbol.name_offset).size();
    if (name_bytes > most_name_bytes) return entries_.clear();
    const uint64_t room =
        std::min<uint64_t>(symbol.section->range().end - symbol.address, UINT32_MAX);
    entries_.push_back({.start = symbol.address + shift,
                        .size = static_cast<uint32_t>(std::min(symbol.size, room)),
                        .name = symbol.name_offset,
                        .source_file = symbol.binding == STB_LOCAL ? source_files : 0,
                        .exported_only = exported_only,
                        .type = symbol.type,
                        .binding = symbol.binding});
  }
}

// Code is spread evenly, so dealing the entries into buckets by address does most of the sorting.
void SymbolIndex::sort_entries() {
  const auto by_range = [](const Entry& a, const Entry& b) {
    return std::tie(a.start.value, a.size) < std::tie(b.start.value, b.size);
  };
  if (entries_.empty()) return;
  const auto [lowest, highest] = std::minmax_element(entries_.begin(), entries_.end(), by_range);
  const LinkAddress base = lowest->start;
  const uint64_t span = highest->start - base;
  const auto bits = std::min<uint64_t>(std::bit_width(span / entries_.size()), 63);
  const auto bucket_of = [&](const Entry& entry) { return (entry.start - base) >> bits; };

  std::vector<uint32_t> next((span >> bits) + 2);
  for (const Entry& entry : entries_) ++next[bucket_of(entry) + 1];
  std::partial_sum(next.begin(), next.end(), next.begin());
  std::vector<Entry> sorted(entries_.size());
  for (const Entry& entry : entries_) sorted[next[bucket_of(entry)]++] = entry;
  uint32_t begin = 0;
  for (const uint32_t end : next) {
    if (end - begin > 1) std::sort(sorted.begin() + begin, sorted.begin() + end, by_range);
    begin = end;
  }
  entries_ = std::move(sorted);
}

// Static functions of several files may share a name, so a part belongs to the one in its own file,
// else to the only one that there is.
void SymbolIndex::link_cold_parts() {
  struct Family {
    std::vector<const Entry*> parts;
    std::vector<const Entry*> owners;
  };
  absl::flat_hash_map<std::string_view, Family> families;
  for (const Entry& entry : entries_) {
    if (entry.binding != STB_LOCAL || entry.exported_only) continue;
    const std::string_view owner = cold_part_owner(name_of(entry));
    if (!owner.empty()) families[owner].parts.push_back(&entry);
  }
  if (families.empty()) return;
  for (const Entry& entry : entries_) {
    // MiniDebugInfo leaves out what is exported.
    if (entry.exported_only && !mini_debug_info_) continue;
    const auto family = families.find(name_of(entry));
    if (family != families.end()) family->second.owners.push_back(&entry);
  }
  for (const auto& [name, family] : families) {
    absl::flat_hash_map<uint32_t, const Entry*> by_file;
    const Entry* fallback = family.owners.size() == 1 ? family.owners.front() : nullptr;
    for (const Entry* candidate : family.owners) {
      by_file[uint32_t{candidate->source_file}] = candidate;
      if (fallback == nullptr && candidate->binding != STB_LOCAL) fallback = candidate;
    }
    for (const Entry* part : family.parts) {
      const auto same_file = by_file.find(uint32_t{part->source_file});
      const Entry* owner = same_file != by_file.end() ? same_file->second : fallback;
      if (owner == nullptr || owner->start == part->start) continue;
      // Folded parts have several owners, of which the order of this table must not choose.
      const auto [known, is_new] = owner_of_part_.emplace(part->start, owner->start);
      if (!is_new) known->second = std::min(known->second, owner->start);
    }
  }
  for (const auto& [part, owner] : owner_of_part_) parts_of_owner_.emplace(owner, part);
}

std::span<const SymbolIndex::Entry> SymbolIndex::up_to(LinkAddress address) const {
  const auto is_reached = [&](const Entry& entry) { return entry.start <= address; };
  const bool is_as_before = last_found_ > 0 && last_found_ < entries_.size() &&
                            is_reached(entries_[last_found_ - 1]) &&
                            !is_reached(entries_[last_found_]);
  if (!is_as_before) {
    last_found_ = static_cast<size_t>(
        std::partition_point(entries_.begin(), entries_.end(), is_reached) - entries_.begin());
  }
  return std::span(entries_).first(last_found_);
}

std::span<const SymbolIndex::Entry> SymbolIndex::after(LinkAddress address) const {
  return std::span(entries_).subspan(up_to(address).size());
}

std::span<const SymbolIndex::Entry> SymbolIndex::starting_at(LinkAddress start) const {
  const std::span<const Entry> entries = up_to(start);
  size_t first = entries.size();
  while (first > 0 && entries[first - 1].start == start) --first;
  return entries.subspan(first);
}

std::string_view SymbolIndex::name_of(const Entry& entry) const {
  return symbol_name(entry.exported_only ? exported_names_ : names_, entry.name);
}

// The order must not depend on that of the tables.
std::vector<std::string> SymbolIndex::names_at(LinkAddress start) const {
  const std::span<const Entry> entries = starting_at(start);
  std::vector<std::string> names;
  if (entries.size() == 1) names.emplace_back(without_version(name_of(entries[0])));
  if (entries.size() <= 1) return names;

  using Rank = std::tuple<bool, bool, size_t, bool, bool, size_t, std::string_view>;
  std::vector<Rank> ranked;
  ranked.reserve(entries.size());
  uint64_t room = 16 * (names_.size() + exported_names_.size());  // as in add_table()
  for (const Entry& entry : entries) {
    const std::string_view name = without_version(name_of(entry));
    if (name.size() > std::exchange(room, room - name.size())) return names;
    ranked.emplace_back(entry.type == STT_NOTYPE && entry.size == 0, entry.binding == STB_LOCAL,
                        name.starts_with("_Z") ? 0 : name.find_first_not_of('_'),
                        entry.binding == STB_WEAK, entry.type != STT_GNU_IFUNC, name.size(), name);
  }
  std::sort(ranked.begin(), ranked.end());
  absl::flat_hash_set<std::string_view> seen;
  for (const Rank& rank : ranked) {
    const auto name = std::get<std::string_view>(rank);
    if (seen.insert(name).second) names.emplace_back(name);
  }
  return names;
}

std::optional<LinkAddress> SymbolIndex::address_of(std::string_view name) const {
  std::optional<LinkAddress> found;
  for (const Entry& entry : entries_) {
    const std::string_view rest =
        (entry.exported_only ? exported_names_ : names_).substr(entry.name);
    if (!rest.starts_with(name) || name_of(entry).size() != name.size()) continue;
    if (found && *found != entry.start) return std::nullopt;
    found = entry.start;
  }
  return found;
}

LinkAddress SymbolIndex::owner_of(LinkAddress start) const {
  const auto owner = owner_of_part_.find(start);
  return owner != owner_of_part_.end() ? owner->second : start;
}

std::vector<LinkAddress> SymbolIndex::cold_parts_of(LinkAddress start) const {
  std::vector<LinkAddress> parts;
  for (auto [part, end] = parts_of_owner_.equal_range(start); part != end; ++part) {
    parts.push_back(part->second);
  }
  return parts;
}

}  // namespace op
