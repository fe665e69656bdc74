// The layouts are those of _func and inlinedCall in Go's runtime, and golang.org/s/go12symtab.
#include "libop/elf/go/go_table.h"

#include <algorithm>

namespace op {
namespace {

constexpr size_t kMaxGoNameBytes = 64 << 10;
constexpr size_t kMaxGoPathBytes = 4096;
constexpr uint32_t kMaxRunsInFunction = 1 << 20;
constexpr size_t kMaxGoInlineDepth = 64;
constexpr uint32_t kAbsent = 0xffffffff;

uint32_t take_varint(LoadedBytes& memory, LinkAddress& next) {
  uint32_t value = 0;
  for (unsigned shift = 0; shift < 32; shift += 7) {
    const uint8_t byte = memory.byte(next);
    next = next + 1;
    value |= (byte & 0x7fU) << shift;
    if ((byte & 0x80) == 0) break;
  }
  return value;
}

// Which of a function's value tables, and which of its data, describe inlined calls.
struct InlineSlots {
  uint32_t table;
  uint32_t data;
};

InlineSlots inline_slots(GoFormat format, const ElfFile& file) {
  if (format != GoFormat::go1_2) return {2, 3};
  // Go 1.13 renumbered them without a new format, and also brought this section.
  return file.find_section(".go.buildinfo") != nullptr ? InlineSlots{2, 4} : InlineSlots{1, 2};
}

}  // namespace

std::unique_ptr<GoTable> GoTable::open(const ElfFile& file) {
  if (!is_go_binary(file)) return nullptr;
  LoadedBytes memory(file);
  const std::optional<GoModule> module = find_go_module(memory);
  return module ? std::make_unique<GoTable>(file, *module) : nullptr;
}

LinkAddress GoTable::entry_of(uint64_t index) {
  if (module_.format >= GoFormat::go1_18)
    return module_.text + memory_.u32(module_.index + 8 * index);
  return memory_.pointer(module_.index + 2 * index * memory_.word_bytes());
}

LinkAddress GoTable::place_of(const GoFunction& function, Field field) const {
  const uint64_t entry_bytes = module_.format >= GoFormat::go1_18 ? 4 : memory_.word_bytes();
  return function.record + entry_bytes + 4 * static_cast<uint64_t>(field);
}

uint32_t GoTable::field(const GoFunction& function, Field field) {
  return memory_.u32(place_of(function, field));
}

// It holds a byte each for the function's kind, its flags, nothing, and the count of its data.
LinkAddress GoTable::last_field(const GoFunction& function) const {
  const LinkAddress unit = place_of(function, Field::unit);
  if (module_.format == GoFormat::go1_2) return unit;
  return unit + (module_.format == GoFormat::go1_20 ? 8 : 4);
}

// A table is a list of steps in value, each with the length of the code that has the new value.
template <typename Wanted>
std::optional<GoTable::Run> GoTable::find_run(const GoFunction& function, uint32_t table,
                                              Wanted wanted) {
  if (table == 0) return std::nullopt;
  LinkAddress next = module_.value_tables + table;
  LinkAddress start = function.range.start;
  uint32_t value = kAbsent;
  for (uint32_t count = 0; count < kMaxRunsInFunction && start < function.range.end; ++count) {
    const uint32_t zigzag = take_varint(memory_, next);
    if (zigzag == 0 && count > 0) break;
    value += (zigzag >> 1) ^ (0 - (zigzag & 1));
    const LinkAddress end =
        start + uint64_t{take_varint(memory_, next)} * module_.instruction_bytes;
    if (const Run run{{start, end}, static_cast<int32_t>(value)}; wanted(run)) return run;
    start = end;
  }
  return std::nullopt;
}

std::optional<GoTable::Run> GoTable::run_at(const GoFunction& function, uint32_t table,
                                            LinkAddress address) {
  return find_run(function, table, [&](const Run& run) { return run.range.contains(address); });
}

std::optional<GoFunction> GoTable::function_numbered(uint64_t index) {
  const bool is_relative = module_.format >= GoFormat::go1_18;
  const unsigned size = is_relative ? 4 : memory_.word_bytes();
  const GoFunction function{
      .range = {entry_of(index), entry_of(index + 1)},
      .record = module_.records + memory_.number(module_.index + (2 * index + 1) * size, size)};
  const LinkAddress entry =
      is_relative ? module_.text + memory_.u32(function.record) : memory_.pointer(function.record);
  if (entry != function.range.start || entry >= function.range.end) return std::nullopt;
  return function;
}

std::optional<GoFunction> GoTable::function_at(LinkAddress address) {
  uint64_t low = 0;
  for (uint64_t high = module_.function_count; high - low > 1;) {
    const uint64_t middle = low + (high - low) / 2;
    (entry_of(middle) <= address ? low : high) = middle;
  }
  std::optional<GoFunction> function = function_numbered(low);
  if (!function || !function->range.contains(address)) return std::nullopt;
  // The index has no sizes, and what lies before the next entry may be padding or C code.
  LinkAddress end = function->range.end;
  const LinkAddress next_entry = end;
  find_run(*function, field(*function, Field::frames), [&](const Run& run) {
    end = std::min(run.range.end, next_entry);
    return false;
  });
  function->range.end = end;
  return function->range.contains(address) ? function : std::nullopt;
}

std::optional<GoFunction> GoTable::function_named(std::string_view name) {
  for (uint64_t index = 0; index < module_.function_count; ++index) {
    const std::optional<GoFunction> function = function_numbered(index);
    if (function &&
        memory_.text(module_.function_names + field(*function, Field::name), name.size()) == name) {
      return function_at(function->range.start);
    }
  }
  return std::nullopt;
}

std::string GoTable::name(const GoFunction& function) {
  return memory_.text(module_.function_names + field(function, Field::name), kMaxGoNameBytes);
}

bool GoTable::writes_stack_pointer(const GoFunction& function) {
  constexpr uint8_t kWritesStackPointer = 2;
  return module_.format != GoFormat::go1_2 &&
         (memory_.byte(last_field(function) + 1) & kWritesStackPointer) != 0;
}

std::optional<GoFrameSize> GoTable::frame_size(const GoFunction& function, LinkAddress address) {
  const std::optional<Run> run = run_at(function, field(function, Field::frames), address);
  return run ? std::optional(GoFrameSize{run->range.start, run->value}) : std::nullopt;
}

std::optional<GoFrameSize> GoTable::first_frame(const GoFunction& function) {
  const std::optional<Run> run = find_run(function, field(function, Field::frames),
                                          [](const Run& each) { return each.value > 0; });
  return run ? std::optional(GoFrameSize{run->range.start, run->value}) : std::nullopt;
}

std::string GoTable::file_name(const GoFunction& function, uint32_t number) {
  const uint64_t first = module_.format == GoFormat::go1_2 ? 0 : field(function, Field::unit);
  const uint32_t offset = memory_.u32(module_.file_numbers + 4 * (first + number));
  return offset == kAbsent ? "" : memory_.text(module_.file_names + offset, kMaxGoPathBytes);
}

GoLine GoTable::line(const GoFunction& function, LinkAddress address) {
  const std::optional<Run> file = run_at(function, field(function, Field::files), address);
  const std::optional<Run> line = run_at(function, field(function, Field::lines), address);
  if (!file || !line || file->value < 0 || line->value <= 0) return {};
  return {file_name(function, static_cast<uint32_t>(file->value)),
          static_cast<uint32_t>(line->value)};
}

std::optional<GoTable::InlineTree> GoTable::inline_tree(const GoFunction& function) {
  const InlineSlots slots = inline_slots(module_.format, memory_.file());
  const LinkAddress tables = last_field(function) + 4;
  const uint64_t table_count = field(function, Field::table_count);
  if (table_count <= slots.table) return std::nullopt;
  InlineTree tree{.indexes = memory_.u32(tables + uint64_t{4} * slots.table)};

  uint32_t data_count = memory_.byte(last_field(function) + 3);
  // Before Go 1.12 the count filled the whole field.
  if (const uint32_t whole = memory_.u32(last_field(function));
      module_.format == GoFormat::go1_2 && data_count == 0 && whole < 8) {
    data_count = whole;
    tree.has_parent_addresses = false;
  }
  if (data_count <= slots.data || tree.indexes == 0) return std::nullopt;

  const LinkAddress data = tables + 4 * table_count;
  if (module_.format >= GoFormat::go1_18) {
    const uint32_t offset = memory_.u32(data + uint64_t{4} * slots.data);
    if (offset == kAbsent || module_.function_data.value == 0) return std::nullopt;
    tree.calls = module_.function_data + offset;
  } else {
    const uint64_t word = memory_.word_bytes();
    tree.calls = memory_.pointer(data + data.value % word + word * slots.data);
  }
  return tree.calls.value != 0 ? std::optional(tree) : std::nullopt;
}

std::vector<GoInlinedCall> GoTable::inlined_calls(const GoFunction& function, LinkAddress address) {
  const std::optional<InlineTree> tree = inline_tree(function);
  if (!tree) return {};
  const auto index_at = [&](LinkAddress instruction) {
    const std::optional<Run> run = run_at(function, tree->indexes, instruction);
    return run ? run->value : -1;
  };
  const bool is_recent = module_.format == GoFormat::go1_20;
  const uint64_t call_bytes = is_recent || !tree->has_parent_addresses ? 16 : 20;
  const uint64_t name_field = is_recent ? 4 : 12;

  std::vector<GoInlinedCall> calls;
  for (int32_t index = index_at(address); index >= 0;) {
    const LinkAddress place = tree->calls + call_bytes * static_cast<uint64_t>(index);
    GoInlinedCall call{
        memory_.text(module_.function_names + memory_.u32(place + name_field), kMaxGoNameBytes),
        is_recent ? memory_.u32(place + 12) : 0};
    int32_t parent = 0;
    if (tree->has_parent_addresses) {
      const LinkAddress site = function.range.start + memory_.u32(place + name_field + 4);
      if (!function.range.contains(site)) return {};
      call.call_site = line(function, site);
      parent = index_at(site);
    } else {
      call.call_site = {file_name(function, memory_.u32(place + 4)), memory_.u32(place + 8)};
      parent = static_cast<int32_t>(memory_.u32(place));
    }
    // A chain with a hole would mislead.
    if (call.callee.empty() || parent >= index || calls.size() == kMaxGoInlineDepth) return {};
    calls.push_back(std::move(call));
    index = parent;
  }
  std::reverse(calls.begin(), calls.end());
  return calls;
}

}  // namespace op
