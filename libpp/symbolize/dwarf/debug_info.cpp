#include "libpp/symbolize/dwarf/debug_info.h"

#include <dwarf.h>
#include <elf.h>

#include <algorithm>

#include "libop/elf/symbols/symbol_index.h"

namespace op {
namespace {

void list_functions(Dwarf_Die& scope, int depth,
                    absl::flat_hash_map<LinkAddress, Dwarf_Die>& found) {
  constexpr int kMaxNamespaceDepth = 32;
  Dwarf_Die die;
  if (depth > kMaxNamespaceDepth || dwarf_child(&scope, &die) != 0) return;
  std::vector<AddressRange> ranges;
  do {
    const int tag = dwarf_tag(&die);
    if (tag == DW_TAG_namespace) list_functions(die, depth + 1, found);
    ranges.clear();
    if (tag == DW_TAG_subprogram) append_die_ranges(die, ranges);
    if (!ranges.empty()) found.try_emplace(ranges.front().start, die);
  } while (dwarf_siblingof(&die, &die) == 0);
}

InlinedFunction describe_callee(Dwarf_Die& call, uint32_t unit) {
  InlinedFunction callee{
      .name = inherited_text(call, DW_AT_linkage_name), .die = call, .unit = unit};
  if (callee.name.empty()) callee.name = inherited_text(call, DW_AT_MIPS_linkage_name);
  if (callee.name.empty()) {
    int line = 0;
    dwarf_decl_line(&call, &line);
    callee.name = inherited_text(call, DW_AT_name);
    callee.line = static_cast<uint32_t>(line);
  }
  return callee;
}

}  // namespace

DebugInfo::DebugInfo(const Image& image, const FoundFile& binary, const FoundFile& source,
                     const BinaryFinder& finder)
    : source_(*source.elf),
      finder_(finder),
      shift_(debug_file_shift(*binary.elf, *source.elf)),
      main_(DwarfFile::open(*source.elf)),
      split_files_(image, binary, source, finder) {
  if (!main_) return;
  attach_alt_file(image, source);
  index_units();
}

void DebugInfo::attach_alt_file(const Image& image, const FoundFile& source) {
  const std::optional<AltLink> link = read_alt_link(*source.elf);
  if (!link) return;
  const FoundFile file = finder_.find_alt_file(image, *link, source.path);
  if (file) alt_ = DwarfFile::open(*file.elf);
  if (alt_) {
    dwarf_setalt(main_->handle(), alt_->handle());
    used_alt_ = {UsedFile::Role::supplement, file.path, build_id_path(link->build_id)};
  } else {
    missing_alt_ = link->path;
  }
}

std::vector<UsedFile> DebugInfo::supplements() const {
  std::vector<UsedFile> files = split_files_.used();
  if (used_alt_) files.push_back(*used_alt_);
  return files;
}

std::vector<Path> DebugInfo::missing_supplements() const {
  return missing_alt_ ? std::vector{*missing_alt_} : split_files_.missing();
}

// .debug_aranges would be quicker, but clang leaves its units out of it.
void DebugInfo::index_units() {
  Dwarf_CU* unit = nullptr;
  Dwarf_Die die;
  std::vector<AddressRange> ranges;
  while (dwarf_get_units(main_->handle(), unit, &unit, nullptr, nullptr, &die, nullptr) == 0) {
    ranges.clear();
    if (die.addr != nullptr) append_die_ranges(die, ranges);
    drop_discarded(ranges);
    if (ranges.empty()) continue;
    for (const AddressRange& range : ranges) {
      unit_ranges_.add(range, static_cast<uint32_t>(units_.size()));
    }
    units_.push_back({die});
  }
  unit_ranges_.sort();
}

// A linker leaves the code that it dropped at address 0 or 1, from where it may reach real code.
bool DebugInfo::is_linked(LinkAddress address) const {
  return source_.type() == ET_REL || source_.code_section_at(address) != nullptr;
}

void DebugInfo::drop_discarded(std::vector<AddressRange>& ranges) const {
  std::erase_if(ranges, [&](const AddressRange& range) { return !is_linked(range.start); });
}

std::optional<uint32_t> DebugInfo::unit_at(LinkAddress address) const {
  return unit_ranges_.find(address - shift_);
}

DebugInfo::Lines& DebugInfo::lines_of(Dwarf_Die& unit) {
  std::unique_ptr<Lines>& lines = lines_[unit.cu];
  if (lines) return *lines;
  const DwarfFile& file = alt_ && dwarf_cu_getdwarf(unit.cu) == alt_->handle() ? *alt_ : *main_;
  LineTable table({file.section("line"), file.section("line_str"), file.section("str"),
                   source_.is_big_endian()},
                  number_attribute(unit, DW_AT_stmt_list).value_or(UINT64_MAX),
                  [this](LinkAddress start) { return is_linked(start); });
  std::vector<std::string_view> paths(table.files().size());
  lines = std::make_unique<Lines>(
      Lines{std::move(table), inherited_text(unit, DW_AT_comp_dir), std::move(paths)});
  return *lines;
}

DebugInfo::Lines& DebugInfo::lines_of(Unit& unit) {
  if (unit.lines == nullptr) unit.lines = &lines_of(unit.die);
  return *unit.lines;
}

std::string_view DebugInfo::file_numbered(Lines& lines, uint64_t number) {
  if (number >= lines.paths.size()) return {};
  const LineFile& file = lines.table.files()[number];
  if (lines.paths[number].empty() && !file.name.empty()) {
    // DWARF 5 lists the compiler's directory among the others, and it may be relative.
    Path path = Path(file.directory) / file.name;
    if (!path.native().starts_with(std::string(lines.directory) + '/'))
      path = lines.directory / path;
    auto& [known, md5] = *md5_by_path_.try_emplace(path.lexically_normal().native()).first;
    if (md5.empty()) md5 = file.md5;
    lines.paths[number] = known;
  }
  return lines.paths[number];
}

std::string_view DebugInfo::source_md5(std::string_view file) const {
  const auto found = md5_by_path_.find(std::string(file));
  return found != md5_by_path_.end() ? found->second : std::string_view();
}

SourceLine DebugInfo::line_of(Lines& lines, const LineRow& row) {
  if (row.line == 0 || row.line > INT32_MAX) return {};
  return {file_numbered(lines, row.file), row.line};
}

SourceLine DebugInfo::line_at(LinkAddress address) {
  const std::optional<uint32_t> unit = unit_at(address);
  if (!unit) return {};
  Lines& lines = lines_of(units_[*unit]);
  const std::span<const LineRow> rows = lines.table.rows_at(address - shift_);
  return rows.empty() ? SourceLine() : line_of(lines, rows.back());
}

// 0 if no function of the unit starts there.
int DebugInfo::declared_line(Unit& unit, LinkAddress entry) {
  if (!unit.functions) list_functions(unit.die, 0, unit.functions.emplace());
  const auto function = unit.functions->find(entry);
  int line = 0;
  if (function != unit.functions->end()) dwarf_decl_line(&function->second, &line);
  return line;
}

// gcc puts the opening brace, the first statements and even the last line of the function before
// at one address. The brace is the nearest to the declaration.
SourceLine DebugInfo::entry_line(LinkAddress address) {
  const std::optional<uint32_t> number = unit_at(address);
  if (!number) return {};
  Unit& unit = units_[*number];
  Lines& lines = lines_of(unit);
  std::vector<LineRow> rows;
  for (const LineRow& row : lines.table.rows_at(address - shift_)) {
    if (row.is_statement && row.address == address - shift_) rows.push_back(row);
  }
  if (rows.empty()) return line_at(address);
  const int declared = rows.size() > 1 ? declared_line(unit, address - shift_) : 0;
  const auto distance = [&](const LineRow& row) {
    return declared == 0 ? 0 : row.line - static_cast<uint32_t>(declared);
  };
  return line_of(lines, *std::min_element(rows.begin(), rows.end(), [&](auto& a, auto& b) {
                   return distance(a) < distance(b);
                 }));
}

void DebugInfo::index_inlines(Unit& unit) {
  unit.indexed = true;
  if (const std::optional<Skeleton> skeleton = read_skeleton(*main_, unit.die)) {
    unit.split = split_files_.find(*skeleton);
    if (!unit.split) return;
  }
  const SplitUnit* split = unit.split.get();
  unit.inlines = std::make_unique<InlineIndex>(
      split != nullptr ? split->die() : unit.die,
      [this, split](Dwarf_Die& die, std::vector<AddressRange>& ranges) {
        if (split != nullptr) {
          split->append_ranges(die, ranges);
        } else {
          append_die_ranges(die, ranges);
        }
        drop_discarded(ranges);
      });
}

std::vector<InlinedCall> DebugInfo::inlined_calls_at(LinkAddress address) {
  std::vector<InlinedCall> calls;
  const std::optional<uint32_t> number = unit_at(address);
  // Without the dwz file some callees have no name, and a chain with holes would mislead.
  if (!number || missing_alt_) return calls;
  Unit& unit = units_[*number];
  if (!unit.indexed) index_inlines(unit);
  if (!unit.inlines) return calls;
  for (Dwarf_Die& die : unit.inlines->calls_at(address - shift_)) {
    InlinedCall call{describe_callee(die, *number), {}};
    if (call.callee.name.empty()) continue;
    const auto line = static_cast<uint32_t>(number_attribute(die, DW_AT_call_line).value_or(0));
    const std::optional<uint64_t> file = number_attribute(die, DW_AT_call_file);
    if (file && line != 0) call.call_site = {file_numbered(lines_of(unit), *file), line};
    calls.push_back(call);
  }
  return calls;
}

std::vector<std::string_view> DebugInfo::inlined_names() {
  std::vector<std::string_view> names;
  for (uint32_t number = 0; number < units_.size(); ++number) {
    Unit& unit = units_[number];
    if (!unit.indexed) index_inlines(unit);
    if (!unit.inlines) continue;
    for (Dwarf_Die& call : unit.inlines->all_calls()) {
      names.push_back(describe_callee(call, number).name);
    }
  }
  return names;
}

SourceLine DebugInfo::declaration(const InlinedFunction& function) {
  Dwarf_Die die = function.die;
  Dwarf_Attribute attribute;
  Dwarf_Word file = 0;
  int line = 0;
  if (dwarf_formudata(dwarf_attr_integrate(&die, DW_AT_decl_file, &attribute), &file) != 0 ||
      dwarf_decl_line(&die, &line) != 0) {
    return {};
  }
  // With LTO or dwz the number belongs to another unit's table; a split unit uses its skeleton's.
  Dwarf_Die owner = units_[function.unit].die;
  if (!units_[function.unit].split) {
    dwarf_cu_die(attribute.cu, &owner, nullptr, nullptr, nullptr, nullptr, nullptr, nullptr);
  }
  return {file_numbered(lines_of(owner), file), static_cast<uint32_t>(line)};
}

}  // namespace op
