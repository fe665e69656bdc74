#include "libop/session/format/column.h"

#include <session.pb.h>

#include <algorithm>
#include <bit>
#include <utility>

namespace op {

void store_column(std::span<const uint64_t> values, stored::Column* to) {
  if (values.empty()) return;
  uint64_t least = values[0];
  uint64_t most = values[0];
  for (const uint64_t value : values) {
    least = std::min(least, value);
    most = std::max(most, value);
  }
  to->set_base(least);
  const size_t planes = (std::bit_width(most - least) + 7) / 8;
  to->mutable_planes()->resize(planes * values.size());
  char* next = to->mutable_planes()->data();
  for (size_t plane = 0; plane < planes; ++plane) {
    for (const uint64_t value : values) *next++ = static_cast<char>((value - least) >> 8 * plane);
  }
}

void store_steps(std::span<uint64_t> values, stored::Column* to) {
  uint64_t previous = 0;
  for (uint64_t& value : values) {
    const uint64_t step = value - std::exchange(previous, value);
    value = step << 1 ^ -(step >> 63);  // a small step back is a small number too
  }
  store_column(values, to);
}

bool load_column(const stored::Column& from, std::span<uint64_t> values) {
  const size_t rows = values.size();
  const size_t planes = from.planes().size() / std::max<size_t>(rows, 1);
  if (planes > sizeof(uint64_t) || planes * rows != from.planes().size()) return false;
  std::fill(values.begin(), values.end(), from.base());
  const auto* next = reinterpret_cast<const uint8_t*>(from.planes().data());
  for (size_t plane = 0; plane < planes; ++plane) {
    for (uint64_t& value : values) value += uint64_t{*next++} << 8 * plane;
  }
  return true;
}

bool load_steps(const stored::Column& from, std::span<uint64_t> values) {
  if (!load_column(from, values)) return false;
  uint64_t previous = 0;
  for (uint64_t& value : values) value = previous += value >> 1 ^ -(value & 1);
  return true;
}

}  // namespace op
