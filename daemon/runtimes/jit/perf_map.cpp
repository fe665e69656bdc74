#include "daemon/runtimes/jit/perf_map.h"

#include <iterator>
#include <map>
#include <set>

#include "libop/base/checksum.h"
#include "libop/base/text.h"

namespace op {
namespace {

constexpr size_t kMaxMapLineBytes = kMaxJitNameBytes + 64;

struct MapEntry {
  RuntimeAddress start;
  uint64_t size;
  std::string_view name;
};

std::optional<uint64_t> take_hex_field(std::string_view& line) {
  line = trim(line);
  std::string_view field = line.substr(0, line.find_first_of(" \t"));
  line.remove_prefix(field.size());
  if (field.starts_with("0x") || field.starts_with("0X")) field.remove_prefix(2);
  return parse_number(field, 16);
}

std::optional<MapEntry> parse_map_line(std::string_view line) {
  const std::optional<uint64_t> start = take_hex_field(line);
  const std::optional<uint64_t> size = take_hex_field(line);
  const std::string_view name = trim(line).substr(0, kMaxJitNameBytes);
  if (!start || !size || name.empty()) return std::nullopt;
  return MapEntry{RuntimeAddress(*start), *size, name};
}

// The position after the next newline; nothing if the line is still being written.
std::optional<uint64_t> next_map_line(FileWindow& file, uint64_t position) {
  while (true) {
    const std::string_view part = file.at(position, kMaxMapLineBytes);
    if (part.empty()) return std::nullopt;
    if (const size_t end = part.find('\n'); end != std::string_view::npos)
      return position + end + 1;
    position += part.size();
  }
}

std::optional<MapEntry> map_entry_at(FileWindow& file, uint64_t position) {
  const std::string_view text = file.at(position, kMaxMapLineBytes);
  return parse_map_line(text.substr(0, text.find('\n')));
}

class OverlapCounter {
 public:
  void add(const MapEntry& entry) {
    const uint64_t name = checksum(entry.name);
    auto other = entries_.lower_bound(entry.start);
    if (other != entries_.begin() &&
        entry.start - std::prev(other)->first < std::prev(other)->second.size) {
      --other;
    }
    while (other != entries_.end() && other->first < entry.start + entry.size) {
      count_ += other->second.name != name ? 1 : 0;
      other = entries_.erase(other);
    }
    entries_[entry.start] = {entry.size, name};
  }
  uint64_t count() const { return count_; }

 private:
  struct Extent {
    uint64_t size;
    uint64_t name;
  };
  std::map<RuntimeAddress, Extent> entries_;
  uint64_t count_ = 0;
};

template <typename Visitor>
void visit_wanted_entries(FileWindow& file, CodeHistory& history, Visitor visit) {
  uint64_t position = 0;
  while (const std::optional<uint64_t> next = next_map_line(file, position)) {
    const std::optional<MapEntry> entry = map_entry_at(file, position);
    if (entry && history.wants(entry->start, entry->size)) visit(*entry, position);
    if (!history.count_record()) break;
    position = *next;
  }
}

}  // namespace

uint64_t scan_perf_map(FileWindow& file, CodeHistory& history) {
  OverlapCounter overlaps;
  visit_wanted_entries(file, history, [&](const MapEntry& entry, uint64_t position) {
    history.place(0, {entry.start, entry.size, position});
    overlaps.add(entry);
  });
  return overlaps.count();
}

void scan_inherited_perf_map(FileWindow& file, CodeHistory& history) {
  // What was in the parent's buffer at the fork is written by both.
  std::set<std::pair<RuntimeAddress, uint64_t>> seen;
  visit_wanted_entries(file, history, [&](const MapEntry& entry, uint64_t position) {
    if (!seen.emplace(entry.start, checksum(entry.name, entry.size)).second) return;
    history.place(position, {entry.start, entry.size, position});
  });
}

bool perf_map_looks_whole(FileWindow& file) {
  return file.size() > 0 && file.at(file.size() - 1, 1).starts_with('\n');
}

std::optional<SavedSymbol> read_perf_map_symbol(FileWindow& file, const JitCode& code) {
  const std::optional<MapEntry> entry = map_entry_at(file, code.record);
  if (!entry || entry->start != code.start || entry->size != code.size) return std::nullopt;
  return SavedSymbol{.size = code.size, .name = std::string(entry->name), .address = code.start};
}

}  // namespace op
