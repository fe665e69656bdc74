#pragma once

#include <cstdint>
#include <cstring>
#include <string_view>

namespace op {

// 64-bit words that need not be aligned.
class WordView {
 public:
  WordView() = default;
  explicit WordView(std::string_view bytes) : bytes_(bytes) {}

  size_t size() const { return bytes_.size() / sizeof(uint64_t); }
  bool empty() const { return size() == 0; }
  uint64_t operator[](size_t index) const {
    uint64_t word = 0;
    std::memcpy(&word, bytes_.data() + index * sizeof(word), sizeof(word));
    return word;
  }
  std::string_view bytes() const { return bytes_; }

 private:
  std::string_view bytes_;
};

}  // namespace op
