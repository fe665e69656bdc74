#pragma once

#include <bit>
#include <cstdint>
#include <cstring>
#include <span>
#include <string_view>

#include "libop/base/byte_reader.h"

namespace op {

// Adds the number formats of ELF and DWARF, in the file's byte order, to ByteReader.
class FieldReader : public ByteReader {
 public:
  FieldReader(std::string_view bytes, bool big_endian)
      : ByteReader(bytes), big_endian_(big_endian) {}

  // An unsigned number of up to 8 bytes. Inlined with a constant size, it is one load.
  [[gnu::always_inline]] uint64_t number(size_t size) {
    const std::string_view raw = bytes(size);
    uint64_t value = 0;
    if (std::endian::native == std::endian::little && !big_endian_ && size <= sizeof value) {
      if (!raw.empty()) std::memcpy(&value, raw.data(), size);
      return value;
    }
    for (size_t i = 0; i < raw.size(); ++i) {
      value = value << 8 | static_cast<uint8_t>(raw[big_endian_ ? i : raw.size() - 1 - i]);
    }
    return value;
  }
  int64_t signed_number(size_t size) {
    const unsigned spare_bits = 64 - 8 * static_cast<unsigned>(size);
    return static_cast<int64_t>(number(size) << spare_bits) >> spare_bits;
  }
  uint64_t uleb128() { return leb128(false); }
  int64_t sleb128() { return static_cast<int64_t>(leb128(true)); }

 private:
  uint64_t leb128(bool is_signed) {
    uint64_t value = 0;
    for (uint64_t shift = 0;;) {
      const uint8_t byte = u8();
      if (shift < 64) value |= uint64_t{byte & 0x7fU} << shift;
      shift += 7;
      if ((byte & 0x80) != 0) continue;
      if (is_signed && (byte & 0x40) != 0 && shift < 64) value |= ~uint64_t{0} << shift;
      return value;
    }
  }

  bool big_endian_;
};

// Fills `out`, of up to 8 bytes, with what FieldReader::number() reads.
inline void store_number(std::span<char> out, uint64_t value, bool big_endian) {
  for (size_t i = 0; i < out.size(); ++i, value >>= 8) {
    out[big_endian ? out.size() - 1 - i : i] = static_cast<char>(value);
  }
}

// An entry of a string table; empty if `offset` is outside it.
inline std::string_view string_at(std::string_view table, uint64_t offset,
                                  size_t limit = std::string_view::npos) {
  if (offset >= table.size()) return {};
  const std::string_view rest = table.substr(offset, limit);
  return rest.substr(0, rest.find('\0'));
}

}  // namespace op
