#include "libop/elf/symbols/symbol_table.h"

#include <elf.h>
#include <fmt/core.h>

#include <algorithm>

#include "libop/elf/frame_entries.h"

namespace op {
namespace {

using SymbolEntry = SymbolIndex::Entry;

auto first_range_after(const std::vector<AddressRange>& ranges, LinkAddress address) {
  return std::partition_point(ranges.begin(), ranges.end(),
                              [&](const AddressRange& range) { return range.start <= address; });
}

}  // namespace

SymbolTable::SymbolTable(const ElfFile& binary, const ElfFile* debug_file, uint64_t limit)
    : binary_(binary),
      limit_(limit),
      index_(binary, debug_file, limit),
      plt_sections_(find_plt_sections(binary, limit)) {}

const std::vector<AddressRange>& SymbolTable::unwind_ranges() {
  if (!unwind_ranges_) unwind_ranges_ = FrameEntries::eh_frame(binary_, limit_).ranges();
  return *unwind_ranges_;
}

// The innermost symbol with a size: assembly has labels, and whole functions, inside functions.
std::optional<AddressRange> SymbolTable::sized_piece_at(LinkAddress address) const {
  const std::span<const SymbolEntry> entries = index_.up_to(address);
  for (auto at = entries.rbegin(); at != entries.rend() && at->start + at->reach > address; ++at) {
    if (at->range().contains(address)) return at->range();
  }
  return std::nullopt;
}

// A symbol without a size runs up to whatever comes next. Among exported symbols alone, what comes
// next may have been stripped, so there only an unwind entry can give it a size.
AddressRange SymbolTable::range_of(LinkAddress start) {
  const std::span<const SymbolEntry> entries = index_.starting_at(start);
  const Section* section = entries.back().size == 0 ? binary_.code_section_at(start) : nullptr;
  if (section == nullptr) return entries.back().range();

  LinkAddress end = section->range().end;
  if (const auto later = index_.after(start); !later.empty())
    end = std::min(end, later.front().start);
  const auto next_unwound = first_range_after(unwind_ranges(), start);
  if (next_unwound != unwind_ranges().begin() && next_unwound[-1].contains(start)) {
    return {start, std::min(end, next_unwound[-1].end)};
  }
  if (next_unwound != unwind_ranges().end()) end = std::min(end, next_unwound->start);
  const bool sparse = std::all_of(entries.begin(), entries.end(), [](const SymbolEntry& entry) {
    return entry.exported_only != 0;
  });
  return {start, sparse ? start : end};
}

std::optional<AddressRange> SymbolTable::unwind_piece_at(LinkAddress address) {
  const auto next = first_range_after(unwind_ranges(), address);
  if (next == unwind_ranges().begin() || !next[-1].contains(address)) return std::nullopt;
  AddressRange piece = next[-1];
  // glibc's signal trampoline starts its entry a byte early, for the sake of unwinders.
  if (address == piece.start && !index_.starting_at(address + 1).empty() && piece.size() > 1) {
    return range_of(address + 1);
  }
  // What is left of an entry after a symbol's end is not that symbol.
  if (const auto before = index_.up_to(address); !before.empty()) {
    piece.start = std::max(piece.start, before.back().start + before.back().reach);
  }
  if (!index_.starting_at(piece.start).empty()) return std::nullopt;
  return piece;
}

AddressRange SymbolTable::plt_piece_at(LinkAddress address, const Section& section) {
  if (!plt_stubs_) plt_stubs_ = read_plt_stubs(binary_, plt_sections_, limit_);
  const auto next =
      std::partition_point(plt_stubs_->begin(), plt_stubs_->end(),
                           [&](const PltStub& stub) { return stub.range.start <= address; });
  if (next != plt_stubs_->begin() && next[-1].range.contains(address)) return next[-1].range;
  AddressRange header = section.range();
  if (next != plt_stubs_->end()) header.end = std::min(header.end, next->range.start);
  return header;
}

std::optional<AddressRange> SymbolTable::piece_at(LinkAddress address) {
  for (const Section& section : plt_sections_) {
    if (section.range().contains(address)) return plt_piece_at(address, section);
  }
  if (const std::optional<AddressRange> piece = sized_piece_at(address)) return piece;
  if (const auto before = index_.up_to(address); !before.empty()) {
    const LinkAddress start = before.back().start;
    // A label inside a function ends with that function.
    if (!sized_piece_at(start)) {
      if (const AddressRange piece = range_of(start); piece.contains(address)) return piece;
    }
  }
  return unwind_piece_at(address);
}

std::string SymbolTable::plt_name(const AddressRange& piece, const Section& section) const {
  const auto stub = std::partition_point(
      plt_stubs_->begin(), plt_stubs_->end(),
      [&](const PltStub& candidate) { return candidate.range.start < piece.start; });
  if (stub == plt_stubs_->end() || stub->range != piece) return section.name;
  if (!stub->resolver) return std::string(stub->target) + "@plt";
  // The resolver has the ifunc's name and often one of its own.
  const std::vector<std::string> names = index_.names_at(*stub->resolver);
  for (const std::string& name : names) {
    for (const SymbolEntry& entry : index_.starting_at(*stub->resolver)) {
      if (entry.type == STT_GNU_IFUNC && index_.name_of(entry) == name) return name + "@plt";
    }
  }
  if (!names.empty()) return names.front() + "@plt";
  return fmt::format("fn_{:#x}@plt", stub->resolver->value);
}

CodeSymbol SymbolTable::describe(const AddressRange& piece) {
  for (const Section& section : plt_sections_) {
    if (plt_stubs_ && section.range().contains(piece.start)) {
      return {.name = plt_name(piece, section), .ranges = {piece}};
    }
  }
  const LinkAddress start = index_.owner_of(piece.start);
  std::vector<std::string> names = index_.names_at(start);
  if (names.empty()) return {.ranges = {piece}};

  CodeSymbol symbol{std::move(names.front()), {names.begin() + 1, names.end()}, {range_of(start)}};
  for (const LinkAddress part : index_.cold_parts_of(start)) {
    symbol.ranges.push_back(range_of(part));
    for (std::string& name : index_.names_at(part)) symbol.aliases.push_back(std::move(name));
  }
  return symbol;
}

}  // namespace op
