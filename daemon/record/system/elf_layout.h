#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace op {

// Enough of the start of a binary to hold its program headers.
inline constexpr size_t kElfHeadBytes = 4096;

// What a loader knows of a binary. Unlike ElfFile, it can be had from the first bytes alone,
// wherever they lie: inside another file, or in a process.
struct ElfLayout {
  struct Part {
    uint32_t type = 0;   // PT_*
    uint32_t flags = 0;  // PF_*
    uint64_t offset = 0;
    uint64_t address = 0;
    uint64_t size = 0;  // in the file
  };

  bool is_64_bit = true;
  std::vector<Part> parts;
  uint64_t size = 0;  // up to the end of its last part or of its section table

  bool has_code_in(uint64_t offset, uint64_t length) const;
};

// Nothing unless `head` starts a program or library in this machine's byte order.
std::optional<ElfLayout> parse_elf_layout(std::string_view head);

// Turns the parts of a binary, read from a process and put at their offsets, into a valid file.
// It has no sections. `bias` is what the loader added to its addresses.
void undo_loading(std::string& bytes, const ElfLayout& layout, uint64_t bias);

}  // namespace op
