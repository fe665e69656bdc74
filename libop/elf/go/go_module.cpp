// The layouts are those of pcHeader and moduledata in Go's runtime/symtab.go.
#include "libop/elf/go/go_module.h"

#include <algorithm>
#include <array>

#include "libop/elf/field_reader.h"

namespace op {
namespace {

using namespace std::string_view_literals;

constexpr uint64_t kMostGoFunctions = 1 << 24;
constexpr uint64_t kMostSearchedBytes = 1 << 30;
constexpr size_t kMostCandidates = 8;

struct GoMagic {
  uint32_t number;
  GoFormat format;
};
constexpr std::array<GoMagic, 4> kGoMagics = {{{0xfffffff1, GoFormat::go1_20},
                                               {0xfffffff0, GoFormat::go1_18},
                                               {0xfffffffa, GoFormat::go1_16},
                                               {0xfffffffb, GoFormat::go1_2}}};

std::string stored_as(const ElfFile& file, uint64_t value, size_t size) {
  std::string bytes(size, '\0');
  store_number(bytes, value, file.is_big_endian());
  return bytes;
}

const Section* first_section(const ElfFile& file, std::initializer_list<std::string_view> names) {
  for (const std::string_view name : names) {
    if (const Section* section = file.find_section(name)) return section;
  }
  return nullptr;
}

// The first of these sections that the file has, or else all that it loads.
std::vector<AddressRange> areas_to_search(const ElfFile& file,
                                          std::initializer_list<std::string_view> names) {
  if (const Section* section = first_section(file, names)) return {section->range()};
  std::vector<AddressRange> areas;
  for (const Segment& segment : file.segments().all()) {
    areas.push_back({segment.address, segment.address + segment.size});
  }
  return areas;
}

// The first few places that start with one of `patterns` and pass `is_wanted`.
template <typename Wanted>
std::vector<LinkAddress> search_areas(const ElfFile& file, const std::vector<AddressRange>& areas,
                                      const std::vector<std::string>& patterns, Wanted is_wanted) {
  constexpr uint64_t kStep = 64 << 10;
  std::vector<LinkAddress> found;
  uint64_t searched = 0;
  for (const AddressRange& area : areas) {
    for (uint64_t done = 0; done < area.size() && searched < kMostSearchedBytes; done += kStep) {
      const std::string bytes = file.read(area.start + done, kStep + 8);
      if (bytes.empty()) break;
      searched += kStep;
      for (const std::string& pattern : patterns) {
        for (size_t at = bytes.find(pattern); at < kStep; at = bytes.find(pattern, at + 1)) {
          const LinkAddress place = area.start + done + at;
          if (place.value % 4 == 0 && is_wanted(place)) found.push_back(place);
          if (found.size() == kMostCandidates) return found;
        }
      }
    }
  }
  return found;
}

std::optional<GoModule> read_go_header(LoadedBytes& memory, LinkAddress header) {
  const uint64_t word = memory.word_bytes();
  const uint32_t number = memory.u32(header);
  const auto* magic = std::find_if(kGoMagics.begin(), kGoMagics.end(),
                                   [&](const GoMagic& known) { return known.number == number; });
  if (magic == kGoMagics.end() || memory.byte(header + 7) != word) return std::nullopt;
  GoModule module{.format = magic->format,
                  .instruction_bytes = memory.byte(header + 6),
                  .function_count = memory.word(header + 8)};
  if (module.instruction_bytes == 0 || module.instruction_bytes > 4 || module.function_count == 0 ||
      module.function_count > kMostGoFunctions) {
    return std::nullopt;
  }
  if (module.format == GoFormat::go1_2) {
    module.records = module.function_names = module.file_names = module.value_tables = header;
    module.index = header + 8 + word;
    module.file_numbers =
        header + memory.u32(module.index + (2 * module.function_count + 1) * word);
    return module;
  }
  LinkAddress next = header + 8 + 2 * word;
  if (module.format >= GoFormat::go1_18) {
    module.text = LinkAddress(memory.word(next));  // Go 1.26 leaves it zero
    next = next + word;
  }
  for (LinkAddress* part : {&module.function_names, &module.file_numbers, &module.file_names,
                            &module.value_tables, &module.records}) {
    *part = header + memory.word(next);
    next = next + word;
  }
  module.index = module.records;
  return module;
}

// The runtime's own description of the module, which starts with pointers into the table.
std::optional<LinkAddress> find_module_data(LoadedBytes& memory, LinkAddress header,
                                            const GoModule& module) {
  const ElfFile& file = memory.file();
  const uint64_t word = memory.word_bytes();
  const auto is_sound = [&](LinkAddress place) {
    return module.format == GoFormat::go1_2 ? memory.pointer(place + 3 * word) == module.index
                                            : memory.pointer(place + word) == module.function_names;
  };
  std::vector<LinkAddress> places =
      search_areas(file, areas_to_search(file, {".go.module", ".noptrdata"}),
                   {stored_as(file, header.value, word)}, is_sound);
  if (places.empty()) places = memory.relocated_pointers_to(header);
  const auto found = std::find_if(places.begin(), places.end(), is_sound);
  return found != places.end() ? std::optional(*found) : std::nullopt;
}

// A header that was found by its looks may belong to another program, which this one embeds.
std::optional<GoModule> module_at(LoadedBytes& memory, LinkAddress header, bool is_certain) {
  constexpr uint64_t kTextWord = 22;
  std::optional<GoModule> module = read_go_header(memory, header);
  if (!module || (is_certain && module->format < GoFormat::go1_18)) return module;
  const std::optional<LinkAddress> data = find_module_data(memory, header, *module);
  if (!data) return is_certain && module->text.value != 0 ? module : std::nullopt;
  if (module->format >= GoFormat::go1_18) {
    const uint64_t function_data_word = module->format == GoFormat::go1_18 ? 38 : 40;
    module->text = memory.pointer(*data + kTextWord * memory.word_bytes());
    module->function_data = memory.pointer(*data + function_data_word * memory.word_bytes());
  }
  return module;
}

const Section* go_table_section(const ElfFile& file) {
  return first_section(file, {".gopclntab", ".data.rel.ro.gopclntab"});
}

}  // namespace

bool is_go_binary(const ElfFile& file) {
  if (go_table_section(file) != nullptr ||
      first_section(file, {".go.buildinfo", ".note.go.buildid"}) != nullptr) {
    return true;
  }
  if (file.has_section_table()) return false;
  // The type and the owner of the note that holds Go's build ID.
  const std::string note = stored_as(file, 4, 4).append("Go\0\0"sv);
  return file.read(FileOffset(0), 4096).find(note) != std::string::npos;
}

std::optional<GoModule> find_go_module(LoadedBytes& memory) {
  const ElfFile& file = memory.file();
  if (const Section* section = go_table_section(file)) {
    return section->has_contents() ? module_at(memory, section->address, true) : std::nullopt;
  }
  // A C linker merges the table of a position-independent program into .data.rel.ro.
  std::vector<std::string> starts;
  starts.reserve(kGoMagics.size());
  for (const GoMagic& magic : kGoMagics) {
    starts.push_back(stored_as(file, magic.number, 4).append("\0\0"sv));
  }
  const auto is_header = [&](LinkAddress place) {
    return read_go_header(memory, place).has_value();
  };
  for (const LinkAddress header :
       search_areas(file, areas_to_search(file, {".data.rel.ro"}), starts, is_header)) {
    if (const std::optional<GoModule> module = module_at(memory, header, false)) return module;
  }
  return std::nullopt;
}

}  // namespace op
