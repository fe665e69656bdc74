#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <unordered_map>
#include <vector>

#include "libop/elf/elf_file.h"

namespace op {

// Reads a binary's data by address, as the program would see it if it were loaded where it was
// linked. It keeps a few blocks, so a table of any size costs little memory. What the file does not
// hold reads as zero.
class LoadedBytes {
 public:
  // `file` must outlive it.
  explicit LoadedBytes(const ElfFile& file) : file_(file) {}

  const ElfFile& file() const { return file_; }
  unsigned word_bytes() const { return static_cast<unsigned>(file_.word_bytes()); }

  uint8_t byte(LinkAddress address);
  uint64_t number(LinkAddress address, unsigned size);
  uint32_t u32(LinkAddress address) { return static_cast<uint32_t>(number(address, 4)); }
  uint64_t word(LinkAddress address) { return number(address, word_bytes()); }
  // lld leaves a pointer zero in the file, and has its value in a relocation alone.
  LinkAddress pointer(LinkAddress address);
  // Where relocations put a pointer to `target`.
  std::vector<LinkAddress> relocated_pointers_to(LinkAddress target);
  // Up to a NUL; empty if that is over `limit` bytes away.
  std::string text(LinkAddress address, size_t limit);

 private:
  struct Relocated {
    LinkAddress place;
    LinkAddress value;
  };
  void load_block(LinkAddress address);
  const std::vector<Relocated>& relocated();

  const ElfFile& file_;
  std::unordered_map<uint64_t, std::string> blocks_;  // by address
  LinkAddress current_start_;
  std::string_view current_;
  std::optional<std::vector<Relocated>> relocated_;  // by place
};

}  // namespace op
