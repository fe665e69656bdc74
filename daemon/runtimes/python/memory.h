#pragma once

#include <absl/container/flat_hash_map.h>

#include <cstdint>
#include <span>
#include <string>
#include <vector>

namespace op::python {

struct Extent {
  uint64_t address = 0;
  size_t size = 0;
};

// Another process's memory.
class Memory {
 public:
  virtual ~Memory() = default;
  // Copies the extents to `out`, end to end, up to the first that fails. Gives the number of bytes.
  virtual size_t read(std::span<const Extent> extents, char* out) = 0;
};

// That memory for the length of one walk. A system call costs as much as several more blocks in it,
// so what is sure or likely to be needed is fetched together.
class MemoryView {
 public:
  // Forgets what was read.
  void begin(Memory& memory);

  void expect(Extent extent);
  void fetch_expected();
  // The start of each block that has been looked at.
  const std::vector<uint64_t>& used() const { return used_; }

  // What cannot be read is zeros, and turns ok() false until the next begin().
  template <typename T = uint64_t>
  T at(uint64_t address) {
    T value{};
    copy(address, {reinterpret_cast<char*>(&value), sizeof(T)});
    return value;
  }
  std::string bytes(Extent extent);
  bool holds(uint64_t address, std::string_view expected);
  bool ok() const { return ok_; }

 private:
  static constexpr size_t kBlockBytes = 512;  // so that none straddles two pages
  static constexpr size_t kMostBlocks = 16384;
  struct Block {
    uint32_t offset = 0;  // in data_
    bool is_used = false;
  };

  void copy(uint64_t address, std::span<char> out);
  const char* block_at(uint64_t start);

  Memory* memory_ = nullptr;
  absl::flat_hash_map<uint64_t, Block> blocks_;
  std::vector<char> data_;  // never shrinks
  std::vector<uint64_t> expected_;
  std::vector<Extent> extents_;
  std::vector<uint64_t> used_;
  bool ok_ = true;
};

}  // namespace op::python
