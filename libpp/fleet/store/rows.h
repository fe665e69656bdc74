#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace op::fleet {

// Limits on one reply.
inline constexpr size_t kMaxReplyBytes = size_t{256} << 20;
inline constexpr size_t kMaxReplyRows = 8'000'000;

struct ColumnType {
  std::string_view name;
  std::string_view type;  // an integer, Date, DateTime or String, or an Array of one
};

// Rows on their way to or from ClickHouse, which travel in its Native format. There a block says
// how long it is, so one that was cut short is never taken for a shorter one.
class Rows {
  struct Column {
    std::string name;
    std::string type;
    bool is_array = false;
    uint8_t width = 0;  // of a number; 0 for text
    bool is_signed = false;
    std::string data;
    std::vector<uint32_t> text_ends;
    std::vector<uint32_t> array_ends;

    bool take_type(std::string_view given);
    uint64_t number(size_t index) const;
    std::string_view text(size_t index) const;
    void put(uint64_t value);
    void put(std::string_view value);
    void put(const std::vector<uint64_t>& items);
    void put(const std::vector<std::string>& items);
  };

 public:
  // Each call gives the next column's value. It must be of the kind that parse() was told.
  class Row {
   public:
    uint64_t number() { return (next_++)->number(index_); }
    std::string_view text() { return (next_++)->text(index_); }
    std::vector<uint64_t> numbers();
    std::vector<std::string> texts();

   private:
    friend class Rows;
    Row(const Column* first, size_t index) : next_(first), index_(index) {}

    const Column* next_;
    size_t index_;
  };

  explicit Rows(std::span<const ColumnType> columns = {});

  // `shape` has a letter for each column: n for a number, t for text, N and T for arrays of them.
  // Nothing if the reply is not whole blocks of that shape, or is past the limits.
  static std::optional<Rows> parse(std::string_view reply, std::string_view shape);
  std::string encode() const;

  // One value for each column.
  template <typename... Values>
  void add(const Values&... values) {
    size_t column = 0;
    (columns_.at(column++).put(values), ...);
    ++size_;
  }

  size_t size() const { return size_; }
  size_t data_bytes() const;
  Row operator[](size_t index) const { return {columns_.data(), index}; }

 private:
  class Parser;

  std::vector<Column> columns_;
  size_t size_ = 0;
};

}  // namespace op::fleet
