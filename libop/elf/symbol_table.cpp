#include "libop/elf/symbol_table.h"

#include <elf.h>
#include <fmt/core.h>

#include <algorithm>
#include <tuple>
#include <unordered_map>
#include <unordered_set>

#include "libop/elf/frame_entries.h"
#include "libop/elf/section_contents.h"

namespace op {
namespace {

// Arm's $x, $d, $a and $t say what kind of bytes follow; .L labels are the compiler's own.
bool is_marker(std::string_view name) {
  return name.empty() || name.starts_with(".L") ||
         (name.starts_with('$') && (name.size() == 2 || name.find('.') == 2));
}

bool names_code(const RawSymbol& symbol) {
  return (symbol.type == STT_FUNC || symbol.type == STT_GNU_IFUNC || symbol.type == STT_NOTYPE) &&
         symbol.section != nullptr && symbol.section->is_code() &&
         symbol.section->range().contains(symbol.address) && !is_marker(symbol.name);
}

// "f" for gcc's f.cold and for f.cold.1; empty for any other name.
std::string_view cold_part_owner(std::string_view name) {
  const size_t suffix = name.rfind(".cold");
  if (suffix == std::string_view::npos) return {};
  const bool ends_there = name.find_first_not_of(".0123456789", suffix + 5) == name.npos;
  return ends_there ? name.substr(0, suffix) : std::string_view();
}

auto first_range_after(const std::vector<AddressRange>& ranges, LinkAddress address) {
  return std::partition_point(ranges.begin(), ranges.end(),
                              [&](const AddressRange& range) { return range.start <= address; });
}

}  // namespace

uint64_t debug_file_shift(const ElfFile& binary, const ElfFile& debug_file) {
  const Section* now = binary.find_section(".text");
  const Section* before = debug_file.find_section(".text");
  return now != nullptr && before != nullptr ? now->address - before->address : 0;
}

SymbolTable::SymbolTable(const ElfFile& binary, const ElfFile* debug_file, uint64_t limit)
    : binary_(binary), limit_(limit) {
  if (debug_file != nullptr)
    add_table(*debug_file, SHT_SYMTAB, debug_file_shift(binary, *debug_file));
  if (entries_.empty()) add_table(binary, SHT_SYMTAB, 0);
  if (entries_.empty()) {
    mini_debug_info_ = open_mini_debug_info(binary, limit);
    if (mini_debug_info_) {
      add_table(*mini_debug_info_, SHT_SYMTAB, debug_file_shift(binary, *mini_debug_info_));
    }
  }
  complete_ = !entries_.empty();
  add_table(binary, SHT_DYNSYM, 0);

  std::sort(entries_.begin(), entries_.end(), [](const Entry& a, const Entry& b) {
    return a.range.start != b.range.start ? a.range.start < b.range.start
                                          : a.range.end < b.range.end;
  });
  reach_.reserve(entries_.size());
  for (const Entry& entry : entries_) {
    reach_.push_back(reach_.empty() ? entry.range.end : std::max(reach_.back(), entry.range.end));
  }
  for (const Section& section : binary.sections()) {
    if (is_plt(section)) plt_sections_.push_back(&section);
  }
  link_cold_parts();
}

void SymbolTable::add_table(const ElfFile& file, uint32_t section_type, uint64_t shift) {
  const auto table =
      std::find_if(file.sections().begin(), file.sections().end(),
                   [&](const Section& section) { return section.type == section_type; });
  if (table == file.sections().end()) return;
  const RawSymbols symbols(file, *table, limit_);
  if (symbols.size() == 0) return;
  // Names may share their bytes, but never so much that they dwarf the tables.
  const uint64_t most_name_bytes = 16 * (table->size + file.sections()[table->link].size);
  uint64_t name_bytes = 0;
  const size_t earlier = entries_.size();
  entries_.reserve(earlier + symbols.size());
  for (size_t index = 1; index < symbols.size(); ++index) {
    const RawSymbol symbol = symbols[index];
    name_bytes += symbol.name.size();
    if (name_bytes > most_name_bytes) return entries_.resize(earlier);
    if (symbol.type == STT_FILE) ++source_files_;
    if (!names_code(symbol)) continue;
    const LinkAddress start = symbol.address + shift;
    const uint64_t size = std::min(symbol.size, symbol.section->range().end - symbol.address);
    entries_.push_back({{start, start + size},
                        symbol.name,
                        symbol.binding == STB_LOCAL ? source_files_ : 0,
                        symbol.type,
                        symbol.binding,
                        section_type == SHT_DYNSYM});
  }
}

// Static functions of several files may share a name, so a part belongs to the one in its own file,
// else to the only one that there is.
void SymbolTable::link_cold_parts() {
  struct Family {
    std::vector<const Entry*> parts;
    std::vector<const Entry*> owners;
  };
  std::unordered_map<std::string_view, Family> families;
  for (const Entry& entry : entries_) {
    if (entry.binding != STB_LOCAL) continue;
    const std::string_view owner = cold_part_owner(entry.name);
    if (!owner.empty()) families[owner].parts.push_back(&entry);
  }
  if (families.empty()) return;
  for (const Entry& entry : entries_) {
    const auto family = families.find(entry.name);
    if (family != families.end()) family->second.owners.push_back(&entry);
  }
  for (const auto& [name, family] : families) {
    std::unordered_map<uint32_t, const Entry*> by_file;
    const Entry* fallback = family.owners.size() == 1 ? family.owners.front() : nullptr;
    for (const Entry* candidate : family.owners) {
      by_file[candidate->source_file] = candidate;
      if (fallback == nullptr && candidate->binding != STB_LOCAL) fallback = candidate;
    }
    for (const Entry* part : family.parts) {
      const auto same_file = by_file.find(part->source_file);
      const Entry* owner = same_file != by_file.end() ? same_file->second : fallback;
      if (owner == nullptr || owner->range.start == part->range.start) continue;
      if (owner_of_part_.emplace(part->range.start, owner->range.start).second) {
        parts_of_owner_.emplace(owner->range.start, part->range.start);
      }
    }
  }
}

SymbolTable::Entries::const_iterator SymbolTable::first_after(LinkAddress address) const {
  return std::partition_point(entries_.begin(), entries_.end(),
                              [&](const Entry& entry) { return entry.range.start <= address; });
}

std::span<const SymbolTable::Entry> SymbolTable::entries_at(LinkAddress start) const {
  const auto end = first_after(start);
  auto begin = end;
  while (begin != entries_.begin() && begin[-1].range.start == start) --begin;
  return {begin, end};
}

const std::vector<AddressRange>& SymbolTable::unwind_ranges() {
  if (!unwind_ranges_) unwind_ranges_ = FrameEntries::eh_frame(binary_, limit_).ranges();
  return *unwind_ranges_;
}

// The innermost symbol with a size: assembly has labels, and whole functions, inside functions.
std::optional<AddressRange> SymbolTable::sized_piece_at(LinkAddress address) const {
  for (auto index = static_cast<size_t>(first_after(address) - entries_.begin());
       index > 0 && reach_[index - 1] > address; --index) {
    if (entries_[index - 1].range.contains(address)) return entries_[index - 1].range;
  }
  return std::nullopt;
}

// A symbol without a size runs up to whatever comes next. Among exported symbols alone, what comes
// next may have been stripped, so there only an unwind entry can give it a size.
AddressRange SymbolTable::range_of(LinkAddress start) {
  const std::span<const Entry> entries = entries_at(start);
  const Section* section = binary_.code_section_at(start);
  if (entries.back().range.size() != 0 || section == nullptr) return entries.back().range;

  LinkAddress end = section->range().end;
  if (const auto next = first_after(start); next != entries_.end()) {
    end = std::min(end, next->range.start);
  }
  const auto next_unwound = first_range_after(unwind_ranges(), start);
  if (next_unwound != unwind_ranges().begin() && next_unwound[-1].contains(start)) {
    return {start, std::min(end, next_unwound[-1].end)};
  }
  if (next_unwound != unwind_ranges().end()) end = std::min(end, next_unwound->start);
  const bool sparse = std::all_of(entries.begin(), entries.end(),
                                  [](const Entry& entry) { return entry.exported_only; });
  return {start, sparse ? start : end};
}

std::optional<AddressRange> SymbolTable::unwind_piece_at(LinkAddress address) {
  const auto next = first_range_after(unwind_ranges(), address);
  if (next == unwind_ranges().begin() || !next[-1].contains(address)) return std::nullopt;
  AddressRange piece = next[-1];
  // glibc's signal trampoline starts its entry a byte early, for the sake of unwinders.
  if (address == piece.start && !entries_at(address + 1).empty() && piece.size() > 1) {
    return range_of(address + 1);
  }
  // What is left of an entry after a symbol's end is not that symbol.
  const auto before = static_cast<size_t>(first_after(address) - entries_.begin());
  if (before > 0) piece.start = std::max(piece.start, reach_[before - 1]);
  if (!entries_at(piece.start).empty()) return std::nullopt;
  return piece;
}

AddressRange SymbolTable::plt_piece_at(LinkAddress address, const Section& section) {
  if (!plt_stubs_) plt_stubs_ = read_plt_stubs(binary_, limit_);
  const auto next =
      std::partition_point(plt_stubs_->begin(), plt_stubs_->end(),
                           [&](const PltStub& stub) { return stub.range.start <= address; });
  if (next != plt_stubs_->begin() && next[-1].range.contains(address)) return next[-1].range;
  AddressRange header = section.range();
  if (next != plt_stubs_->end()) header.end = std::min(header.end, next->range.start);
  return header;
}

std::optional<AddressRange> SymbolTable::piece_at(LinkAddress address) {
  for (const Section* section : plt_sections_) {
    if (section->range().contains(address)) return plt_piece_at(address, *section);
  }
  if (const std::optional<AddressRange> piece = sized_piece_at(address)) return piece;
  if (const auto next = first_after(address); next != entries_.begin()) {
    const LinkAddress start = next[-1].range.start;
    // A label inside a function ends with that function.
    if (!sized_piece_at(start)) {
      if (const AddressRange piece = range_of(start); piece.contains(address)) return piece;
    }
  }
  return unwind_piece_at(address);
}

// The best name first. The order must not depend on that of the tables.
std::vector<std::string> SymbolTable::names_at(LinkAddress start) const {
  using Rank = std::tuple<bool, bool, size_t, bool, bool, size_t, std::string_view>;
  std::vector<Rank> ranked;
  for (const Entry& entry : entries_at(start)) {
    const std::string_view name = entry.name.substr(0, entry.name.find('@', 1));  // no version
    ranked.emplace_back(entry.type == STT_NOTYPE && entry.range.size() == 0,
                        entry.binding == STB_LOCAL,
                        name.starts_with("_Z") ? 0 : name.find_first_not_of('_'),
                        entry.binding == STB_WEAK, entry.type != STT_GNU_IFUNC, name.size(), name);
  }
  std::sort(ranked.begin(), ranked.end());
  std::vector<std::string> names;
  std::unordered_set<std::string_view> seen;
  for (const Rank& rank : ranked) {
    const auto name = std::get<std::string_view>(rank);
    if (seen.insert(name).second) names.emplace_back(name);
  }
  return names;
}

std::string SymbolTable::plt_name(const AddressRange& piece, const Section& section) const {
  const auto stub = std::partition_point(
      plt_stubs_->begin(), plt_stubs_->end(),
      [&](const PltStub& candidate) { return candidate.range.start < piece.start; });
  if (stub == plt_stubs_->end() || stub->range != piece) return section.name;
  if (!stub->resolver) return std::string(stub->target) + "@plt";
  // The resolver has the ifunc's name and often one of its own.
  const std::vector<std::string> names = names_at(*stub->resolver);
  for (const std::string& name : names) {
    for (const Entry& entry : entries_at(*stub->resolver)) {
      if (entry.type == STT_GNU_IFUNC && entry.name == name) return name + "@plt";
    }
  }
  if (!names.empty()) return names.front() + "@plt";
  return fmt::format("fn_{:#x}@plt", stub->resolver->value);
}

CodeSymbol SymbolTable::describe(const AddressRange& piece) {
  for (const Section* section : plt_sections_) {
    if (plt_stubs_ && section->range().contains(piece.start)) {
      return {.name = plt_name(piece, *section), .ranges = {piece}};
    }
  }
  const auto owner = owner_of_part_.find(piece.start);
  const LinkAddress start = owner != owner_of_part_.end() ? owner->second : piece.start;
  std::vector<std::string> names = names_at(start);
  if (names.empty()) return {.ranges = {piece}};

  CodeSymbol symbol{names.front(), {names.begin() + 1, names.end()}, {range_of(start)}};
  for (auto [part, end] = parts_of_owner_.equal_range(start); part != end; ++part) {
    symbol.ranges.push_back(range_of(part->second));
    for (std::string& name : names_at(part->second)) symbol.aliases.push_back(std::move(name));
  }
  return symbol;
}

std::optional<LinkAddress> SymbolTable::address_of(std::string_view name) const {
  std::optional<LinkAddress> found;
  for (const Entry& entry : entries_) {
    if (entry.name != name) continue;
    if (found && *found != entry.range.start) return std::nullopt;
    found = entry.range.start;
  }
  return found;
}

}  // namespace op
