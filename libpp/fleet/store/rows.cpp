#include "libpp/fleet/store/rows.h"

#include <algorithm>
#include <bit>
#include <cstring>

#include "libop/base/byte_reader.h"

namespace op::fleet {
namespace {

static_assert(std::endian::native == std::endian::little, "numbers are copied as they are");

struct ValueType {
  std::string_view name;
  uint8_t width;
  bool is_signed = false;
};
constexpr ValueType kValueTypes[] = {{"String", 0},   {"UInt8", 1},       {"UInt16", 2},
                                     {"UInt32", 4},   {"UInt64", 8},      {"Date", 2},
                                     {"DateTime", 4}, {"Int32", 4, true}, {"Int64", 8, true}};

void put_varint(std::string& out, uint64_t value) {
  for (; value >= 0x80; value >>= 7) out += static_cast<char>(value | 0x80);
  out += static_cast<char>(value);
}

void put_counted(std::string& out, std::string_view text) {
  put_varint(out, text.size());
  out += text;
}

size_t start_before(const std::vector<uint32_t>& ends, size_t index) {
  return index == 0 ? 0 : ends[index - 1];
}

}  // namespace

bool Rows::Column::take_type(std::string_view given) {
  constexpr std::string_view kArray = "Array(";
  type = given;
  is_array = given.starts_with(kArray) && given.ends_with(')');
  if (is_array) given = given.substr(kArray.size(), given.size() - kArray.size() - 1);
  const auto* known = std::ranges::find(kValueTypes, given, &ValueType::name);
  if (known == std::end(kValueTypes)) return false;
  width = known->width;
  is_signed = known->is_signed;
  return true;
}

uint64_t Rows::Column::number(size_t index) const {
  uint64_t value = 0;
  if (width == sizeof value) {
    std::memcpy(&value, data.data() + index * sizeof value, sizeof value);
    return value;
  }
  std::memcpy(&value, data.data() + index * width, width);
  return is_signed ? static_cast<uint64_t>(int64_t{static_cast<int32_t>(value)}) : value;
}

std::string_view Rows::Column::text(size_t index) const {
  const size_t start = start_before(text_ends, index);
  return std::string_view(data).substr(start, text_ends[index] - start);
}

void Rows::Column::put(uint64_t value) {
  data += bytes_of(value).substr(0, width);
}

void Rows::Column::put(std::string_view value) {
  data += value;
  text_ends.push_back(data.size());
}

void Rows::Column::put(const std::vector<uint64_t>& items) {
  if (width == sizeof(uint64_t)) {
    data += std::string_view(reinterpret_cast<const char*>(items.data()), items.size() * width);
  } else {
    for (const uint64_t item : items) put(item);
  }
  array_ends.push_back(data.size() / width);
}

void Rows::Column::put(const std::vector<std::string>& items) {
  for (const std::string& item : items) put(item);
  array_ends.push_back(text_ends.size());
}

std::vector<uint64_t> Rows::Row::numbers() {
  const Column& column = *next_++;
  std::vector<uint64_t> items;
  for (size_t at = start_before(column.array_ends, index_); at < column.array_ends[index_]; ++at) {
    items.push_back(column.number(at));
  }
  return items;
}

std::vector<std::string> Rows::Row::texts() {
  const Column& column = *next_++;
  std::vector<std::string> items;
  for (size_t at = start_before(column.array_ends, index_); at < column.array_ends[index_]; ++at) {
    items.emplace_back(column.text(at));
  }
  return items;
}

class Rows::Parser {
 public:
  Parser(std::string_view reply, std::string_view shape) : in_(reply), shape_(shape) {
    rows_.columns_.resize(shape.size());
  }

  std::optional<Rows> parse() && {
    while (in_.remaining() > 0) {
      if (varint() != shape_.size()) return std::nullopt;
      const uint64_t count = varint();
      if (count > kMaxReplyRows - rows_.size_) return std::nullopt;
      for (size_t index = 0; index < shape_.size(); ++index) {
        Column& column = rows_.columns_[index];
        if (!read_heading(column, shape_[index]) || !read_values(column, count)) {
          return std::nullopt;
        }
      }
      rows_.size_ += count;
    }
    return std::move(rows_);
  }

 private:
  // Too long a one is more than any length may be.
  uint64_t varint() {
    uint64_t value = 0;
    for (int shift = 0; shift < 63; shift += 7) {
      const uint8_t byte = in_.u8();
      value |= uint64_t{byte & 0x7fU} << shift;
      if (byte < 0x80) return value;
    }
    return UINT64_MAX;
  }

  bool read_heading(Column& column, char letter) {
    column.name = in_.bytes(varint());
    const std::string_view type = in_.bytes(varint());
    if (!column.type.empty()) return type == column.type;
    return column.take_type(type) &&
           letter == (column.width != 0 ? "nN" : "tT")[column.is_array ? 1 : 0];
  }

  bool read_values(Column& column, uint64_t count) {
    if (column.is_array) {
      const size_t earlier = start_before(column.array_ends, column.array_ends.size());
      ByteReader ends(in_.array(count, sizeof(uint64_t)));
      for (count = 0; ends.remaining() > 0;) {
        const uint64_t end = ends.u64();
        if (end < count || end > kMaxReplyRows - earlier) return false;
        count = end;
        column.array_ends.push_back(earlier + end);
      }
    }
    if (column.width != 0) column.data += in_.array(count, column.width);
    for (; column.width == 0 && count > 0 && in_.ok(); --count) column.put(in_.bytes(varint()));
    return in_.ok();
  }

  ByteReader in_;
  std::string_view shape_;
  Rows rows_;
};

Rows::Rows(std::span<const ColumnType> columns) {
  for (const ColumnType& each : columns) {
    columns_.push_back({.name = std::string(each.name)});
    columns_.back().take_type(each.type);
  }
}

std::optional<Rows> Rows::parse(std::string_view reply, std::string_view shape) {
  if (reply.size() > kMaxReplyBytes) return std::nullopt;
  return Parser(reply, shape).parse();
}

std::string Rows::encode() const {
  std::string out;
  if (size_ == 0) return out;
  constexpr size_t kRoomForHeadings = 4096;
  out.reserve(data_bytes() + kRoomForHeadings);
  put_varint(out, columns_.size());
  put_varint(out, size_);
  for (const Column& column : columns_) {
    put_counted(out, column.name);
    put_counted(out, column.type);
    for (const uint64_t end : column.array_ends) out += bytes_of(end);
    if (column.width != 0) out += column.data;
    for (size_t at = 0; at < column.text_ends.size(); ++at) put_counted(out, column.text(at));
  }
  return out;
}

size_t Rows::data_bytes() const {
  size_t total = 0;
  for (const Column& column : columns_) total += column.data.size();
  return total;
}

}  // namespace op::fleet
