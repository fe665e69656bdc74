#include "daemon/runtimes/python/code_cache.h"

#include <algorithm>
#include <cstring>

namespace op::python {
namespace {

// These are the same in every version.
constexpr uint32_t kObjectType = 8;
constexpr uint32_t kObjectLength = 16;
constexpr uint32_t kTypeName = 24;
constexpr uint32_t kStringState = 32;
constexpr uint32_t kBytesText = 32;

constexpr size_t kCodeHeaderBytes = 144;  // as far as the last field that is read
constexpr uint64_t kMostCharacters = 4096;
constexpr uint64_t kMostTableBytes = 2 << 20;
constexpr size_t kMostCacheBytes = 16 << 20;

void append_utf8(uint32_t point, std::string& text) {
  // Python keeps the bytes of a file name that are not UTF-8 as U+DC80 to U+DCFF.
  if (point < 0x80 || (point >= 0xdc80 && point <= 0xdcff)) {
    text += static_cast<char>(point);
    return;
  }
  constexpr uint32_t kLeads[] = {0, 0xc0, 0xe0, 0xf0};
  int more = point < 0x800 ? 1 : point < 0x10000 ? 2 : 3;
  text += static_cast<char>(kLeads[more] | point >> 6 * more);
  while (more-- > 0) text += static_cast<char>(0x80 | (point >> 6 * more & 0x3f));
}

}  // namespace

void CodeCache::expect(uint64_t address, MemoryView& view) const {
  view.expect({address, kCodeHeaderBytes});
  const auto known = entries_.find(address);
  if (known == entries_.end()) return;
  for (const Evidence& each : known->second.evidence)
    view.expect({each.address, each.bytes.size()});
}

const Code* CodeCache::find(uint64_t address, MemoryView& view) {
  const Header header = read_header(address, view);
  if (!view.ok() || !is_code_type(header.type, view)) return nullptr;
  const auto still_holds = [&](const Evidence& each) {
    return view.holds(each.address, each.bytes);
  };
  if (const auto known = entries_.find(address); known != entries_.end()) {
    const Entry& entry = known->second;
    if (entry.header == header && std::ranges::all_of(entry.evidence, still_holds)) {
      return &entry.code;
    }
    entries_.erase(known);
  }
  std::optional<Entry> entry = read_entry(header, view);
  if (!entry) return nullptr;
  if (bytes_ > kMostCacheBytes) {
    entries_.clear();
    bytes_ = 0;
  }
  return &entries_.emplace(address, std::move(*entry)).first->second.code;
}

CodeCache::Header CodeCache::read_header(uint64_t address, MemoryView& view) const {
  const auto& code = layout_.code;
  return {.type = view.at(address + kObjectType),
          .file = view.at(address + code.file),
          .name = view.at(address + code.name),
          .line_table = view.at(address + code.line_table),
          .first_line = view.at<int32_t>(address + code.first_line),
          .version = code.version != kAbsent ? view.at<uint32_t>(address + code.version) : 0};
}

// By name, since a program that embeds libpython may have its own copy of PyCode_Type.
bool CodeCache::is_code_type(uint64_t type, MemoryView& view) {
  using namespace std::string_view_literals;
  if (code_type_ == 0 && view.holds(view.at(type + kTypeName), "code\0"sv)) code_type_ = type;
  return type == code_type_ && type != 0;
}

std::optional<std::string> CodeCache::read_string(uint64_t address, MemoryView& view,
                                                  std::vector<Evidence>& evidence) const {
  const uint64_t length = view.at(address + kObjectLength);
  const auto state = view.at<uint8_t>(address + kStringState);
  const size_t width = state >> 2 & 7;
  const bool is_compact = (state & 0x20) != 0;
  const bool is_ascii = (state & 0x40) != 0;
  if (length > kMostCharacters || (width != 1 && width != 2 && width != 4)) return std::nullopt;
  const uint64_t start = !is_compact ? view.at(address + layout_.string.other_text)
                         : is_ascii  ? address + layout_.string.ascii_text
                                     : address + layout_.string.other_text;
  // With the null that ends it, so that a longer string is not taken for it later.
  std::string raw = view.bytes({start, (length + 1) * width});
  if (!view.ok()) return std::nullopt;
  std::string text;
  for (size_t index = 0; index <= length; ++index) {
    uint32_t point = 0;
    std::memcpy(&point, raw.data() + index * width, width);
    if (point > 0x10ffff || (index == length && point != 0)) return std::nullopt;
    if (index < length) append_utf8(point, text);
  }
  evidence.push_back({start, std::move(raw)});
  return text;
}

std::optional<CodeCache::Entry> CodeCache::read_entry(const Header& header, MemoryView& view) {
  constexpr size_t kComparedTableBytes = 256;
  constexpr size_t kEntryBytes = 1024;
  for (const uint64_t object : {header.file, header.name, header.line_table})
    view.expect({object, 128});
  view.fetch_expected();
  std::vector<Evidence> evidence;
  std::optional<std::string> file = read_string(header.file, view, evidence);
  std::optional<std::string> name = read_string(header.name, view, evidence);
  const uint64_t table_bytes = view.at(header.line_table + kObjectLength);
  if (!file || !name || table_bytes > kMostTableBytes) return std::nullopt;
  const std::string table = view.bytes({header.line_table + kBytesText, table_bytes});
  if (!view.ok()) return std::nullopt;
  evidence.push_back({header.line_table + kBytesText, table.substr(0, kComparedTableBytes)});
  if (header.version != 0) evidence.clear();

  Code code{nullptr, Lines(layout_.line_format, table, header.first_line)};
  bytes_ += kEntryBytes + 2 * (file->size() + name->size()) + 8 * code.lines.rows();
  // From 3.13, a frame of this name in no real file checks what __init__ returns.
  if (*file != "__init__" || *name != "__init__") {
    code.function = std::make_shared<Function>(file->empty() ? "<unknown>" : std::move(*file),
                                               name->empty() ? "<unknown>" : std::move(*name),
                                               code.lines.first(), code.lines.last(), qualifier_);
  }
  return Entry{header, std::move(evidence), std::move(code)};
}

}  // namespace op::python
