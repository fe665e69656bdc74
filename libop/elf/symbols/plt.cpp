#include "libop/elf/symbols/plt.h"

#include <absl/container/flat_hash_map.h>
#include <elf.h>

#include <algorithm>
#include <iterator>
#include <utility>

#include "libop/elf/field_reader.h"
#include "libop/elf/relocations.h"
#include "libop/elf/symbols/raw_symbols.h"

namespace op {
namespace {

using namespace std::string_view_literals;

constexpr uint64_t kMaxPltBytes = 16 << 20;

// What the dynamic linker puts in each slot of the global offset table.
struct GotSlots {
  absl::flat_hash_map<uint64_t, PltStub> targets;  // by the slot's address
  std::vector<uint64_t> lazy;                      // the slots in the order of .rela.plt
  uint64_t base = 0;                               // what 32-bit x86 keeps in ebx
};

bool is_ifunc_relocation(uint16_t machine, uint32_t type) {
  return (machine == EM_X86_64 && type == R_X86_64_IRELATIVE) ||
         (machine == EM_386 && type == R_386_IRELATIVE) ||
         (machine == EM_AARCH64 && type == R_AARCH64_IRELATIVE);
}

// Of the slots that the dynamic linker fills with a symbol's address, as opposed to data.
bool is_slot_relocation(uint16_t machine, uint32_t type) {
  return (machine == EM_X86_64 && (type == R_X86_64_JUMP_SLOT || type == R_X86_64_GLOB_DAT)) ||
         (machine == EM_386 && (type == R_386_JMP_SLOT || type == R_386_GLOB_DAT)) ||
         (machine == EM_AARCH64 && (type == R_AARCH64_JUMP_SLOT || type == R_AARCH64_GLOB_DAT));
}

bool has_dynamic_relocations(const ElfFile& file, const Section& section) {
  return (section.type == SHT_RELA || section.type == SHT_REL) &&
         (section.flags & SHF_ALLOC) != 0 && section.link < file.sections().size();
}

bool plt_tables_fit(const ElfFile& file, uint64_t limit) {
  const std::vector<Section>& sections = file.sections();
  const auto take = [&](const Section& section) {
    return section.size <= std::exchange(limit, limit - section.size);
  };
  return std::ranges::all_of(sections, [&](const Section& section) {
    if (!has_dynamic_relocations(file, section)) return !is_plt(section) || take(section);
    const Section& symbols = sections[section.link];
    return take(section) && take(symbols) &&
           (symbols.link >= sections.size() || take(sections[symbols.link]));
  });
}

GotSlots read_got_slots(const ElfFile& file) {
  GotSlots slots;
  const Section* got = file.find_section(".got.plt");
  if (got == nullptr) got = file.find_section(".got");
  if (got != nullptr) slots.base = got->address.value;
  for (const Section& section : file.sections()) {
    if (!has_dynamic_relocations(file, section)) continue;
    const RawSymbols symbols(file, file.sections()[section.link]);
    const bool is_lazy = section.name.ends_with(".plt");
    for_each_relocation(file, section, [&](const Relocation& relocation) {
      if (is_lazy) slots.lazy.push_back(relocation.place);
      if (is_ifunc_relocation(file.machine(), relocation.type)) {
        const std::string stored = file.read(LinkAddress(relocation.place), 4);
        slots.targets[relocation.place].resolver =
            LinkAddress(section.type == SHT_RELA ? relocation.addend : ByteReader(stored).u32());
      } else if (is_slot_relocation(file.machine(), relocation.type)) {
        slots.targets[relocation.place].target = symbols[relocation.symbol].name;
      }
    });
  }
  return slots;
}

// The slot that the x86 stub at `address` goes through, if one starts there.
std::optional<uint64_t> x86_slot(std::string_view code, LinkAddress address, bool wide,
                                 const GotSlots& slots) {
  FieldReader reader(code, false);
  const auto take = [&](std::string_view opcode) {
    const bool found = reader.rest().starts_with(opcode);
    if (found) reader.skip(opcode.size());
    return found;
  };
  // With branch tracking, the half that binds lazily is apart: endbr, then push INDEX.
  if (take(wide ? "\xf3\x0f\x1e\xfa"sv : "\xf3\x0f\x1e\xfb"sv) && take("\x68"sv)) {
    const uint64_t index = reader.number(4) / (wide ? 1 : sizeof(Elf32_Rel));
    return index < slots.lazy.size() ? std::optional(slots.lazy[index]) : std::nullopt;
  }
  if (take("\x41\xbb"sv)) reader.skip(4);  // mold: mov $INDEX, %r11d
  take("\xf2"sv);                          // bnd
  if (take("\xff\x25"sv)) {
    if (!wide) return reader.number(4);
    const auto distance = static_cast<uint64_t>(reader.signed_number(4));
    return address.value + (code.size() - reader.remaining()) + distance;
  }
  if (!wide && take("\xff\xa3"sv)) return static_cast<uint32_t>(slots.base + reader.number(4));
  return std::nullopt;
}

// [bti c;] adrp x16, PAGE; ldr x17, [x16, OFFSET]
std::optional<uint64_t> aarch64_slot(std::string_view code, LinkAddress address) {
  FieldReader reader(code, false);
  uint64_t adrp = reader.number(4);
  if (adrp == 0xd503245f) {
    adrp = reader.number(4);
    address = address + 4;
  }
  const uint64_t ldr = reader.number(4);
  if ((adrp & 0x9f00001f) != 0x90000010 || (ldr & 0xffc003ff) != 0xf9400211) return std::nullopt;
  const uint64_t pages = (adrp >> 5 & 0x7ffff) << 2 | (adrp >> 29 & 3);
  const auto distance = static_cast<uint64_t>(static_cast<int64_t>(pages << 43) >> 31);
  return (address.value & ~uint64_t{0xfff}) + distance + (ldr >> 10 & 0xfff) * 8;
}

// The target of the stub that starts at `address`, if one does.
const PltStub* stub_at(const ElfFile& file, std::string_view code, LinkAddress address,
                       const GotSlots& slots) {
  const std::optional<uint64_t> slot = file.machine() == EM_AARCH64
                                           ? aarch64_slot(code, address)
                                           : x86_slot(code, address, file.is_64_bit(), slots);
  const auto target = slot ? slots.targets.find(*slot) : slots.targets.end();
  return target != slots.targets.end() ? &target->second : nullptr;
}

bool can_decode_stubs(const ElfFile& file, uint64_t limit) {
  return (file.machine() == EM_X86_64 || file.machine() == EM_386 ||
          file.machine() == EM_AARCH64) &&
         plt_tables_fit(file, limit);
}

// Until it is bound, a slot points into the table of stubs. The table starts with the code that
// they share, and ends where they do.
std::optional<AddressRange> search_for_plt(const ElfFile& file, const GotSlots& slots) {
  constexpr uint64_t kStubBytes = 16;
  constexpr uint64_t kLargestGapBytes = 48;  // from a start to the next stub: mold's shared code
  if (slots.lazy.empty()) return std::nullopt;
  const std::string stored = file.read(LinkAddress(slots.lazy.front()), file.word_bytes());
  LinkAddress start(FieldReader(stored, false).number(stored.size()) / kStubBytes * kStubBytes);
  if (file.code_section_at(start) == nullptr) return std::nullopt;
  // The first slot need not be the first stub's.
  const auto starts_stub = [&](LinkAddress address) {
    return stub_at(file, file.read(address, kStubBytes), address, slots) != nullptr;
  };
  while (starts_stub(start)) start = start - kStubBytes;

  const std::string code =
      file.read(start, std::min(kMaxPltBytes, 3 * kStubBytes * (slots.targets.size() + 2)));
  uint64_t end = 0;
  for (uint64_t offset = 0; offset < code.size(); offset += 8) {
    if (offset > end + (end == 0 ? kLargestGapBytes : 8)) break;
    if (stub_at(file, std::string_view(code).substr(offset), start + offset, slots) == nullptr)
      continue;
    end =
        file.machine() == EM_AARCH64 ? offset + kStubBytes : (offset / kStubBytes + 1) * kStubBytes;
  }
  return end != 0 ? std::optional(AddressRange{start, start + end}) : std::nullopt;
}

void decode_stubs(const ElfFile& file, const Section& section, const GotSlots& slots,
                  std::vector<PltStub>& stubs) {
  const std::string code = file.read(section);
  const bool is_arm = file.machine() == EM_AARCH64;
  const size_t first = stubs.size();
  for (size_t offset = 0; offset < code.size();) {
    const LinkAddress address = section.address + offset;
    const PltStub* stub = stub_at(file, std::string_view(code).substr(offset), address, slots);
    offset += is_arm && stub == nullptr ? 4 : 8;
    if (stub == nullptr) continue;
    if (stubs.size() > first) stubs.back().range.end = address;
    stubs.push_back(*stub);
    stubs.back().range = {address, section.range().end};
  }
}

}  // namespace

bool is_plt(const Section& section) {
  return section.is_code() &&
         (section.name == ".plt" || section.name.starts_with(".plt.") || section.name == ".iplt");
}

std::vector<Section> find_plt_sections(const ElfFile& file, uint64_t limit) {
  std::vector<Section> found;
  std::copy_if(file.sections().begin(), file.sections().end(), std::back_inserter(found), is_plt);
  if (file.has_section_table() || !can_decode_stubs(file, limit)) return found;
  const std::optional<AddressRange> range = search_for_plt(file, read_got_slots(file));
  const std::optional<FileOffset> offset =
      range ? file.segments().offset_of(range->start) : std::nullopt;
  if (range && offset) {
    found.push_back({.name = ".plt",
                     .type = SHT_PROGBITS,
                     .address = range->start,
                     .offset = *offset,
                     .size = range->size()});
  }
  return found;
}

std::vector<PltStub> read_plt_stubs(const ElfFile& file, std::span<const Section> sections,
                                    uint64_t limit) {
  std::vector<PltStub> stubs;
  if (!can_decode_stubs(file, limit)) return stubs;
  const GotSlots slots = read_got_slots(file);
  for (const Section& section : sections) {
    if (section.size <= kMaxPltBytes) decode_stubs(file, section, slots, stubs);
  }
  std::sort(stubs.begin(), stubs.end(),
            [](const PltStub& a, const PltStub& b) { return a.range.start < b.range.start; });
  return stubs;
}

}  // namespace op
