#include "libop/elf/frame_entries.h"

#include <elf.h>

#include <algorithm>
#include <bit>

#include "libop/elf/section_contents.h"

namespace op {
namespace {

// DW_EH_PE_*: the low half of an encoding is a number format, the high half what it counts from.
constexpr uint8_t kFormatMask = 0x0f;
constexpr uint8_t kBaseMask = 0x70;
constexpr uint8_t kFromOwnPosition = 0x10;

constexpr uint64_t kMaxFrameEntryBytes = 4 << 20;
constexpr size_t kMaxAugmentationLetters = 8;
constexpr size_t kMaxCommonEntries = 1 << 16;
constexpr uint64_t kIndexHeaderBytes = 12;
constexpr uint64_t kIndexRowBytes = 8;

std::optional<CommonEntry> parse_common_entry(FrameFieldReader body) {
  const uint8_t version = body.u8();
  const std::string_view letters = body.rest().substr(0, kMaxAugmentationLetters + 1);
  if (letters.find('\0') == letters.npos) return std::nullopt;
  const std::string_view augmentation = body.c_string();
  if (version >= 4) body.skip(2);  // the sizes of an address and of a segment
  CommonEntry common{.code_alignment = body.uleb128(),
                     .data_alignment = body.sleb128(),
                     .return_column = version == 1 ? body.u8() : body.uleb128(),
                     .has_augmentation = augmentation.starts_with('z'),
                     .is_signal_frame = augmentation.find('S') != augmentation.npos,
                     .instructions = body};
  if (common.has_augmentation) {
    const uint64_t data_bytes = body.uleb128();
    common.instructions = body;
    common.instructions.skip(data_bytes);
    for (const char letter : augmentation) {
      if (letter == 'R') common.address_encoding = body.u8();
      if (letter == 'L') body.u8();
      if (letter == 'P') body.pointer(body.u8());
    }
  }
  // An unknown letter may stand for data, which moves whatever comes after it.
  const bool is_understood =
      version >= 1 && version <= 4 && (common.address_encoding & kBaseMask) <= kFromOwnPosition &&
      augmentation.find_first_not_of(common.has_augmentation ? "zPLRSBG" : "S") == letters.npos;
  if (!is_understood || !body.ok() || !common.instructions.ok()) return std::nullopt;
  return common;
}

}  // namespace

uint64_t FrameFieldReader::pointer(uint8_t encoding) {
  uint64_t value = (encoding & kBaseMask) == kFromOwnPosition ? end_.value - remaining() : 0;
  const bool is_signed = (encoding & 8) != 0;
  const unsigned size_code = encoding & 7;
  if (size_code == 1) {
    value += is_signed ? static_cast<uint64_t>(sleb128()) : uleb128();
  } else {
    const size_t size = size_code == 2 ? 2 : size_code == 3 || (size_code == 0 && !wide_) ? 4 : 8;
    value += is_signed ? static_cast<uint64_t>(signed_number(size)) : number(size);
  }
  return wide_ ? value : static_cast<uint32_t>(value);
}

FrameEntries FrameEntries::eh_frame(const ElfFile& file, uint64_t limit) {
  FrameEntries entries(file, true);
  if (file.type() == ET_REL) return entries;
  if (file.unwind_index()) entries.open_index(*file.unwind_index(), limit);
  if (const Section* section = file.find_section(".eh_frame")) {
    if (!section->has_contents() || section->size > limit) return {file, true};
    entries.address_ = section->address;
    entries.table_ = LazyBytes(file, section->offset, section->size);
  } else if (file.unwind_index()) {
    // Other things may follow the table's end mark.
    entries.table_ = LazyBytes::from(file, entries.address_, limit);
  }
  return entries;
}

FrameEntries FrameEntries::debug_frame(const ElfFile& file, uint64_t limit) {
  FrameEntries entries(file, false);
  const Section* section = find_debug_section(file, "frame");
  if (section != nullptr && file.type() != ET_REL) {
    entries.table_ = LazyBytes(section_contents(file, *section, limit));
  }
  return entries;
}

void FrameEntries::open_index(LinkAddress address, uint64_t limit) {
  const std::string header = file_->read(address, kIndexHeaderBytes + 4);
  FrameFieldReader reader(*file_, header, address);
  const std::string_view form = reader.bytes(4);
  address_ = LinkAddress(reader.pointer(reader.ok() ? static_cast<uint8_t>(form[1]) : 0));
  // The form that every linker writes: pairs of 32-bit distances from the index itself.
  if (form != "\x01\x1b\x03\x3b") return;
  const uint64_t size = kIndexRowBytes * reader.number(4);
  index_address_ = address;
  if (size <= limit) index_ = LazyBytes::from(*file_, address + kIndexHeaderBytes, size);
}

std::optional<FrameEntries::Entry> FrameEntries::entry_at(uint64_t offset) {
  constexpr uint64_t kLongForm = 0xffffffff;
  FieldReader header(table_.view(offset, 12), file_->is_big_endian());
  uint64_t size = header.number(4);
  const bool is_long = size == kLongForm;
  if (is_long) size = header.number(8);
  const uint64_t start = offset + (is_long ? 12 : 4);
  if (!header.ok() || size == 0 || size > table_.size() - start) return std::nullopt;

  Entry entry{.next = start + size,
              .body = {*file_, table_.view(start, size <= kMaxFrameEntryBytes ? size : 0),
                       address_ + start}};
  const bool has_long_id = is_long && !is_eh_frame_;
  const uint64_t id = entry.body.number(has_long_id ? 8 : 4);
  if (is_eh_frame_ ? id != 0 : id != (has_long_id ? UINT64_MAX : kLongForm)) {
    entry.common = is_eh_frame_ ? start - id : id;
  }
  return entry;
}

const CommonEntry* FrameEntries::common_at(uint64_t offset) {
  auto known = commons_.find(offset);
  if (known == commons_.end()) {
    if (commons_.size() == kMaxCommonEntries) commons_.clear();
    const std::optional<Entry> entry = entry_at(offset);
    known = commons_.emplace(offset, std::nullopt).first;
    if (entry && !entry->common) known->second = parse_common_entry(entry->body);
  }
  return known->second ? &*known->second : nullptr;
}

std::optional<FunctionEntry> FrameEntries::as_function(Entry entry) {
  const CommonEntry* common = entry.common ? common_at(*entry.common) : nullptr;
  if (common == nullptr) return std::nullopt;
  const LinkAddress start(entry.body.pointer(common->address_encoding));
  const LinkAddress end = start + entry.body.pointer(common->address_encoding & kFormatMask);
  if (common->has_augmentation) entry.body.skip(entry.body.uleb128());
  // A linker leaves the entries of the code that it dropped at address 0.
  if (!entry.body.ok() || start.value == 0 || end <= start) return std::nullopt;
  return FunctionEntry{{start, end}, common, entry.body};
}

std::vector<FrameEntries::Listed> FrameEntries::list() {
  std::vector<Listed> listed;
  for (uint64_t offset = 0; const std::optional<Entry> entry = entry_at(offset);) {
    if (const auto function = as_function(*entry)) listed.push_back({function->range, offset});
    offset = entry->next;
  }
  // They come in long ascending runs, which suit a merge sort.
  std::stable_sort(listed.begin(), listed.end(),
                   [](const Listed& a, const Listed& b) { return a.range.start < b.range.start; });
  return listed;
}

std::vector<AddressRange> FrameEntries::ranges() {
  std::vector<AddressRange> ranges;
  for (const Listed& listed : list()) ranges.push_back(listed.range);
  return ranges;
}

uint64_t FrameEntries::search_index(LinkAddress address) {
  const auto field = [&](uint64_t offset) {
    const auto raw = ByteReader(index_.view(offset, 4)).u32();
    return static_cast<int32_t>(file_->is_big_endian() == (std::endian::native == std::endian::big)
                                    ? raw
                                    : __builtin_bswap32(raw));
  };
  const auto wanted = static_cast<int64_t>(address - index_address_);
  uint64_t row = 0;
  for (uint64_t rows = index_.size() / kIndexRowBytes; rows > 1; rows -= rows / 2) {
    if (field((row + rows / 2) * kIndexRowBytes) <= wanted) row += rows / 2;
  }
  return index_address_ + static_cast<uint64_t>(field(row * kIndexRowBytes + 4)) - address_;
}

std::optional<uint64_t> FrameEntries::search_list(LinkAddress address) {
  if (!listed_) listed_ = list();
  const auto next = std::partition_point(listed_->begin(), listed_->end(), [&](const Listed& row) {
    return row.range.start <= address;
  });
  return next != listed_->begin() ? std::optional(next[-1].offset) : std::nullopt;
}

std::optional<FunctionEntry> FrameEntries::find(LinkAddress address) {
  const std::optional<uint64_t> offset =
      index_.size() > 0 ? search_index(address) : search_list(address);
  const std::optional<Entry> entry = offset ? entry_at(*offset) : std::nullopt;
  const std::optional<FunctionEntry> function = entry ? as_function(*entry) : std::nullopt;
  return function && function->range.contains(address) ? function : std::nullopt;
}

}  // namespace op
