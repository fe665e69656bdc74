#include "daemon/runtimes/python/lines.h"

#include <algorithm>

#include "libop/base/byte_reader.h"

namespace op::python {
namespace {

// Six bits a byte, lowest first, and then the sign in the lowest bit.
int64_t read_line_change(ByteReader reader) {
  uint64_t value = 0;
  for (unsigned shift = 0; shift < 36; shift += 6) {
    const uint8_t byte = reader.u8();
    value |= uint64_t{byte & 0x3fU} << shift;
    if ((byte & 0x40) == 0) break;
  }
  const auto size = static_cast<int64_t>(value >> 1);
  return (value & 1) != 0 ? -size : size;
}

}  // namespace

Lines::Lines(LineFormat format, std::string_view table, int32_t first_line)
    : first_(std::clamp<int64_t>(first_line, 1, kLastLine)), last_(first_) {
  rows_.push_back({0, first_});
  if (format == LineFormat::locations) {
    read_locations(table, first_line);
  } else {
    read_pairs(format, table, first_line);
  }
}

void Lines::add(uint32_t offset, int64_t line) {
  if (line < 1 || line == rows_.back().line) return;  // a module starts on line 0
  rows_.push_back({offset, static_cast<uint32_t>(std::min<int64_t>(line, kLastLine))});
  first_ = std::min(first_, rows_.back().line);
  last_ = std::max(last_, rows_.back().line);
}

// A number of bytes and a change of line. In 3.9 the new line holds after those bytes, in 3.10 for
// them.
void Lines::read_pairs(LineFormat format, std::string_view table, int64_t line) {
  constexpr int8_t kNoLine = -128;
  uint32_t offset = 0;
  for (ByteReader reader(table); reader.remaining() >= 2;) {
    const uint8_t bytes = reader.u8();
    const auto change = reader.read<int8_t>();
    if (format == LineFormat::lnotab) {
      add(offset + bytes, line += change);
    } else if (change != kNoLine) {
      line += change;
      if (bytes != 0) add(offset, line);
    }
    offset += bytes;
  }
}

// An entry's first byte, and no other, has the top bit set. Then come four bits for its form, and
// three for its number of two-byte code units less one.
void Lines::read_locations(std::string_view table, int64_t line) {
  enum : unsigned { kSameLine = 10, kNoColumns = 13, kLong = 14, kNoLocation = 15 };
  uint32_t offset = 0;
  for (ByteReader reader(table); reader.remaining() != 0;) {
    const uint8_t head = reader.u8();
    if ((head & 0x80) == 0) continue;
    const unsigned form = head >> 3 & 15;
    if (form == kNoColumns || form == kLong) line += read_line_change(reader);
    if (form > kSameLine && form < kNoColumns) line += form - kSameLine;
    if (form != kNoLocation) add(offset, line);
    offset += 2 * ((head & 7) + 1);
  }
}

uint32_t Lines::at(int64_t offset) const {
  const auto after = std::ranges::upper_bound(rows_, offset, {},
                                              [](const Row& row) { return int64_t{row.offset}; });
  return after == rows_.begin() ? after->line : std::prev(after)->line;
}

}  // namespace op::python
