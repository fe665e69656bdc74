#include "daemon/record/system/kernel_symbols.h"

#include <sys/stat.h>

#include <algorithm>
#include <tuple>
#include <vector>

#include "daemon/sources/proc/words.h"
#include "libop/base/byte_reader.h"
#include "libop/base/files/files.h"
#include "libop/base/text.h"

namespace op {
namespace {

// The file is this, the stamp, each page's first address, the entries by address, and their names.
struct SymbolFileHeader {
  uint64_t magic = 0x326d79736b706f;  // "opksym2"
  uint32_t stamp_bytes = 0;
  uint32_t pages = 0;
  uint32_t entries = 0;
  uint32_t name_bytes = 0;
};

struct SymbolEntry {
  uint64_t address;
  uint32_t size;
  uint32_t name;
};

constexpr size_t kEntriesPerPage = 128;
constexpr size_t kLongestKernelName = 512;  // KSYM_NAME_LEN

uint16_t hash_of_name(std::string_view name) {
  return static_cast<uint16_t>(std::hash<std::string_view>()(name));
}

struct KallsymsLine {
  uint64_t address = 0;
  char type = '?';
  std::string_view name;
  std::string_view module;

  // Programs come and go in the space of [bpf], so a stored name of one would turn wrong.
  bool is_function() const {
    return (type == 't' || type == 'T' || type == 'w' || type == 'W') && module != "[bpf]" &&
           !name.ends_with("_etext") && name != "_einittext";
  }
  // Of several names for one address, the lowest is what the source most likely calls it.
  auto rank() const {
    const bool is_marker = name.ends_with("text_start") || name.ends_with("text_end") ||
                           name == "_text" || name == "_stext";
    return std::tuple(!is_function(), is_marker, type != 'T', name.find_first_not_of('_'), name);
  }
};

std::optional<KallsymsLine> take_kallsyms_line(std::string_view& text) {
  std::string_view line = take_until(text, '\n');
  const auto address = parse_number(take_word(line), 16);
  const std::string_view type = take_word(line);
  const std::string_view name = take_word(line);
  // Arm's $x and $d, and local labels, mark places inside functions.
  if (!address || name.empty() || name[0] == '$' || name.starts_with(".L")) return std::nullopt;
  return KallsymsLine{*address, type[0], name, take_word(line)};
}

std::vector<KallsymsLine> sorted_lines(std::string_view text) {
  std::vector<KallsymsLine> lines;
  lines.reserve(std::count(text.begin(), text.end(), '\n') + 1);
  while (!text.empty()) {
    const auto line = take_kallsyms_line(text);
    if (line && line->address != 0) lines.push_back(*line);
  }
  std::sort(lines.begin(), lines.end(), [](const KallsymsLine& a, const KallsymsLine& b) {
    return a.address != b.address ? a.address < b.address : a.rank() < b.rank();
  });
  const auto same_address = [](const auto& a, const auto& b) { return a.address == b.address; };
  lines.erase(std::unique(lines.begin(), lines.end(), same_address), lines.end());
  return lines;
}

}  // namespace

std::optional<RuntimeAddress> parse_kernel_base(std::string_view kallsyms) {
  std::optional<uint64_t> code_start;
  while (!kallsyms.empty()) {
    const auto line = take_kallsyms_line(kallsyms);
    if (!line) continue;
    if (line->name == "_text") return RuntimeAddress(line->address);
    if (line->name == "_stext") code_start = line->address;
    if (!code_start) continue;
    if (*code_start == 0) return RuntimeAddress();
    // AArch64 may list no _text.
    if (line->address > *code_start) return RuntimeAddress(*code_start - kArm64HeadBytes);
  }
  return std::nullopt;
}

std::string KernelSymbols::encode(std::string_view kallsyms, std::string_view stamp) {
  constexpr uint64_t kMaxFunctionBytes = 256 * 1024;
  std::vector<KallsymsLine> lines = sorted_lines(kallsyms);
  SymbolFileHeader header{.stamp_bytes = static_cast<uint32_t>(stamp.size())};
  std::string page_starts;
  std::string entries;
  std::string names;
  for (size_t index = 0; index < lines.size(); ++index) {
    const KallsymsLine& line = lines[index];
    if (!line.is_function()) continue;
    if (header.entries++ % kEntriesPerPage == 0) {
      page_starts += bytes_of(line.address);
      ++header.pages;
    }
    const uint64_t next = index + 1 < lines.size() ? lines[index + 1].address : UINT64_MAX;
    const auto size = static_cast<uint32_t>(std::min(next - line.address, kMaxFunctionBytes));
    entries += bytes_of(SymbolEntry{line.address, size, header.name_bytes});
    names.append(line.name).push_back('\0');
    header.name_bytes = static_cast<uint32_t>(names.size());
  }
  lines = std::vector<KallsymsLine>();  // lowers the peak of memory
  return std::string(bytes_of(header)).append(stamp) + page_starts + entries + names;
}

std::optional<KernelSymbols> KernelSymbols::open(UniqueFd file) {
  const auto header =
      ByteReader(read_at(file.get(), 0, sizeof(SymbolFileHeader))).read<SymbolFileHeader>();
  KernelSymbols symbols;
  symbols.entries_at_ = sizeof(header) + header.stamp_bytes + header.pages * sizeof(uint64_t);
  symbols.names_at_ = symbols.entries_at_ + header.entries * sizeof(SymbolEntry);
  struct stat status {};
  if (header.magic != SymbolFileHeader().magic || header.entries == 0 ||
      header.pages != (header.entries - 1) / kEntriesPerPage + 1 ||
      fstat(file.get(), &status) != 0 ||
      static_cast<uint64_t>(status.st_size) != symbols.names_at_ + header.name_bytes) {
    return std::nullopt;
  }
  const std::string front =
      read_at(file.get(), sizeof(header), symbols.entries_at_ - sizeof(header));
  ByteReader reader(front);
  symbols.stamp_ = reader.bytes(header.stamp_bytes);
  for (uint32_t page = 0; page < header.pages; ++page) symbols.page_starts_.push_back(reader.u64());
  symbols.file_ = std::move(file);
  return symbols;
}

std::optional<KernelSymbols::Symbol> KernelSymbols::find(RuntimeAddress address) const {
  constexpr uint64_t kPageBytes = kEntriesPerPage * sizeof(SymbolEntry);
  const auto after = std::upper_bound(page_starts_.begin(), page_starts_.end(), address.value);
  if (after == page_starts_.begin()) return std::nullopt;
  const uint64_t page_at = entries_at_ + (after - 1 - page_starts_.begin()) * kPageBytes;
  const std::string page = read_at(file_.get(), page_at, std::min(kPageBytes, names_at_ - page_at));
  for (ByteReader reader(page); reader.rest().size() >= sizeof(SymbolEntry);) {
    const auto entry = reader.read<SymbolEntry>();
    if (address.value - entry.address >= entry.size) continue;
    const std::string name = read_at(file_.get(), names_at_ + entry.name, kLongestKernelName);
    return Symbol{RuntimeAddress(entry.address), entry.size, name.substr(0, name.find('\0'))};
  }
  return std::nullopt;
}

// The names are in the order of the entries.
void KernelSymbols::hash_names() {
  constexpr size_t kPieceBytes = 64 << 10;
  for (uint64_t at = names_at_;;) {
    const std::string piece = read_at(file_.get(), at, kPieceBytes);
    size_t start = 0;
    for (size_t end = 0; (end = piece.find('\0', start)) != std::string::npos; start = end + 1) {
      name_hashes_.push_back(hash_of_name(std::string_view(piece).substr(start, end - start)));
    }
    if (start == 0) return;
    at += start;
  }
}

std::optional<RuntimeAddress> KernelSymbols::find(std::string_view name, uint64_t size) {
  if (name_hashes_.empty()) hash_names();
  const uint16_t hash = hash_of_name(name);
  std::optional<RuntimeAddress> found;
  for (size_t index = 0; index < name_hashes_.size(); ++index) {
    if (name_hashes_[index] != hash) continue;
    const uint64_t at = entries_at_ + index * sizeof(SymbolEntry);
    const auto entry =
        ByteReader(read_at(file_.get(), at, sizeof(SymbolEntry))).read<SymbolEntry>();
    const std::optional<Symbol> symbol = find(RuntimeAddress(entry.address));
    if (!symbol || symbol->name != name || (size != 0 && symbol->size != size)) continue;
    if (found) return std::nullopt;
    found = symbol->start;
  }
  return found;
}

}  // namespace op
